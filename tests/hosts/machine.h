// The pieces of machine code that hosts need, for each processor. Bodies are for FUNCTION.
#ifndef HEAPSIEVE_TESTS_HOSTS_MACHINE_H
#define HEAPSIEVE_TESTS_HOSTS_MACHINE_H

#define FUNCTION(name, body)                                                                      \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" body \
            ".size " #name ", . - " #name "\n.popsection\n")

#define WITH_TABLE(body) ".cfi_startproc\n" body ".cfi_endproc\n"

#ifdef __x86_64__

// Calls `allocate`, from a frame whose CFA is found through a register that is no frame pointer.
#define BASED_ON_ANOTHER_REGISTER                                                              \
    WITH_TABLE("push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset rbx, -16\n mov %rsp, %rbx\n"  \
               ".cfi_def_cfa_register rbx\n sub $100, %rsp\n and $-64, %rsp\n call allocate\n" \
               "mov %rbx, %rsp\n pop %rbx\n .cfi_def_cfa rsp, 8\n ret\n")
#define WITH_FRAME_POINTER "push %rbp\n mov %rsp, %rbp\n call allocate\n pop %rbp\n ret\n"

// These call their first argument. The table of the first says that the second leads to the caller.
#define WITH_WRONG_TABLE                                                                    \
    WITH_TABLE("push %rbp\n mov %rsi, %rbp\n .cfi_def_cfa rbp, 16\n .cfi_offset rbp, -16\n" \
               "call *%rdi\n pop %rbp\n ret\n")
#define WRONG_TABLE_RETURN 6
#define WITH_FRAME_OF(bytes)                                                                  \
    WITH_TABLE("sub $" #bytes "+8, %rsp\n .cfi_adjust_cfa_offset " #bytes "+8\n call *%rdi\n" \
               "add $" #bytes "+8, %rsp\n ret\n")

// push %rbp; mov %rsp (or %rsi), %rbp; call *%rdi; pop %rbp; ret
#define CODE_WITH_FRAME_POINTER "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"
#define CODE_WITH_JUNK_POINTER "\x55\x48\x89\xf5\xff\xd7\x5d\xc3"

#else

#define BASED_ON_ANOTHER_REGISTER                                                                 \
    WITH_TABLE("stp x19, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x19, -16\n"       \
               ".cfi_offset x30, -8\n mov x19, sp\n .cfi_def_cfa_register x19\n sub sp, sp, 96\n" \
               "bl allocate\n mov sp, x19\n ldp x19, x30, [sp], 16\n .cfi_def_cfa sp, 0\n ret\n")
#define WITH_FRAME_POINTER \
    "stp x29, x30, [sp, -48]!\n mov x29, sp\n bl allocate\n ldp x29, x30, [sp], 48\n ret\n"

#define WITH_WRONG_TABLE                                                  \
    WITH_TABLE(                                                           \
        "stp x29, x30, [sp, -16]!\n mov x29, x1\n .cfi_def_cfa x29, 16\n" \
        ".cfi_offset x29, -16\n .cfi_offset x30, -8\n blr x0\n ldp x29, x30, [sp], 16\n ret\n")
#define WRONG_TABLE_RETURN 12
#define WITH_FRAME_OF(bytes)                                                                 \
    WITH_TABLE(                                                                              \
        "str x30, [sp, -16]!\n sub sp, sp, " #bytes "\n .cfi_def_cfa_offset " #bytes "+16\n" \
        ".cfi_offset x30, -16\n blr x0\n add sp, sp, " #bytes "\n ldr x30, [sp], 16\n ret\n")

// stp x29, x30, [sp, -16]!; mov x29, sp (or x1); blr x0; ldp x29, x30, [sp], 16; ret
#define CODE_WITH_FRAME_POINTER \
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
#define CODE_WITH_JUNK_POINTER \
    "\xfd\x7b\xbf\xa9\xfd\x03\x01\xaa\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"

#endif

#endif
