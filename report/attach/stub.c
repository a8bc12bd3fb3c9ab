#include "report/attach/stub.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#ifdef __x86_64__

// An asm statement takes at most 30 operands, and only in a function. So these name the numbers.
#define DEFINE(name, value) __asm__(".set .L" #name ", %c0" : : "i"(value))
#define FIELD(name) DEFINE(name, offsetof(struct stub_data, name))
#define ENTRY(name) DEFINE(name, offsetof(struct stub_data, entries.name))
#define VALUE(name) __asm__(".set .L" #name ", %c0" : : "i"(name))

// rbx: the data. rbp: errno's address. r12: errno. r13: the pending dlerror. r14: the descriptor,
// and then the handle. r15: the outcome.
__attribute__((used, noinline)) static void assemble(void) {
    ENTRY(dlopen);
    ENTRY(dlsym);
    ENTRY(dlerror);
    ENTRY(errno_location);
    ENTRY(trylock);
    ENTRY(unlock);
    ENTRY(loader_locks);
    ENTRY(dlerror_from_errno);
    FIELD(area);
    FIELD(area_bytes);
    FIELD(system_call);
    FIELD(frame);
    FIELD(request);
    FIELD(payload);
    FIELD(payload_bytes);
    FIELD(patience);
    FIELD(result);
    FIELD(outcome);
    FIELD(memfd_name);
    FIELD(entry_name);
    FIELD(path);
    FIELD(message);
    VALUE(STUB_CALLED);
    VALUE(STUB_LOADER_BUSY);
    VALUE(STUB_NOT_LOADED);
    VALUE(STUB_NO_MEMFD);
    VALUE(STUB_DLOPEN_FAILED);
    VALUE(SYS_memfd_create);
    VALUE(SYS_write);
    VALUE(SYS_fcntl);
    VALUE(SYS_close);
    VALUE(SYS_pselect6);
    VALUE(SYS_munmap);
    VALUE(F_ADD_SEALS);
    VALUE(RTLD_NOW);
    VALUE(RTLD_NOLOAD);
    DEFINE(memfd_flags, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    DEFINE(seals, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE);
    DEFINE(depth, offsetof(pthread_mutex_t, __data.__count));
    DEFINE(path_last, offsetof(struct stub_data, path) + sizeof((struct stub_data){0}.path) - 2);
    DEFINE(message_bytes, sizeof((struct stub_data){0}.message) - 1);
    // clang-format off
    __asm__(
        ".pushsection .rodata\n"
        ".globl stub_start, stub_waits, stub_end\n"
        "stub_start:\n"
        "    cld; fninit; push $0x1f80; ldmxcsr (%rsp); pop %rax\n"
        "    call *.Lerrno_location(%rbx); mov %rax, %rbp; mov (%rbp), %r12d\n"
        "    mov .Ldlerror_from_errno(%rbx), %rax; test %rax, %rax; jz 1f\n"
        "    mov (%rbp,%rax), %r13; movq $0, (%rbp,%rax)\n"
        // Whoever holds one of the loader's locks may be waiting for this thread, so never wait for
        // one. Only the first is kept, since a fork's child would find the second locked for ever.
        "1:  mov $.LSTUB_LOADER_BUSY, %r15d\n"
        "    mov .Lloader_locks(%rbx), %rdi; call .Ltake; jnz .Lrestore\n"
        "    mov .Lloader_locks+8(%rbx), %rdi; call .Lprobe; jnz .Lrelease\n"
        "    mov .Lloader_locks+16(%rbx), %rdi; call .Lprobe; jnz .Lrelease\n"
        "    lea .Lmemfd_name+1(%rbx), %rdi; mov $.LRTLD_NOW|.LRTLD_NOLOAD, %esi\n"
        "    call *.Ldlopen(%rbx); test %rax, %rax; jnz .Lloaded\n"
        "    mov $.LSTUB_NOT_LOADED, %r15d; cmpq $0, .Lpayload_bytes(%rbx); je .Lexplain\n"

        "    mov $.LSTUB_NO_MEMFD, %r15d\n"
        "    lea .Lmemfd_name(%rbx), %rdi; mov $.Lmemfd_flags, %esi\n"
        "    mov $.LSYS_memfd_create, %eax; syscall\n"
        "    mov %rax, .Lresult(%rbx); mov %rax, %r14; test %rax, %rax; js .Lexplain\n"
        "    mov %r14, %rdi; mov .Lpayload(%rbx), %rsi; mov .Lpayload_bytes(%rbx), %rdx\n"
        "    mov $.LSYS_write, %eax; syscall\n"
        "    mov %rax, .Lresult(%rbx); cmp %rax, %rdx; mov $0, %eax; jne 2f\n"
        "    mov $.LF_ADD_SEALS, %esi; mov $.Lseals, %edx; mov $.LSYS_fcntl, %eax; syscall\n"
        "    mov %r14d, %eax; lea .Lpath_last(%rbx), %rdi; mov $10, %ecx\n"
        "1:  xor %edx, %edx; div %ecx; add $48, %dl; mov %dl, (%rdi); dec %rdi\n"
        "    test %eax, %eax; jnz 1b\n"
        "    mov $.LSTUB_DLOPEN_FAILED, %r15d\n"
        "    lea .Lpath(%rbx), %rdi; mov $.LRTLD_NOW, %esi; call *.Ldlopen(%rbx)\n"
        "2:  mov %r14, %rdi; mov %rax, %r14; mov $.LSYS_close, %eax; syscall\n"
        "    mov %r14, %rax; test %rax, %rax; jz .Lexplain\n"

        ".Lloaded:\n"
        "    mov $.LSTUB_DLOPEN_FAILED, %r15d\n"
        "    mov %rax, %rdi; lea .Lentry_name(%rbx), %rsi; call *.Ldlsym(%rbx)\n"
        "    test %rax, %rax; jz .Lexplain\n"
        "    mov .Lrequest(%rbx), %rdi; call *%rax; mov $.LSTUB_CALLED, %r15d\n"

        // The second call of dlerror frees the message.
        ".Lexplain:\n"
        "    cmpq $0, .Ldlerror(%rbx); je .Lrelease\n"
        "    call *.Ldlerror(%rbx); test %rax, %rax; jz .Lrelease\n"
        "    mov %rax, %rsi; lea .Lmessage(%rbx), %rdi; mov $.Lmessage_bytes, %ecx\n"
        "1:  lodsb; stosb; test %al, %al; loopnz 1b\n"
        "    call *.Ldlerror(%rbx)\n"
        ".Lrelease:\n"
        "    cmpq $0, .Ltrylock(%rbx); je .Lrestore\n"
        "    mov .Lloader_locks(%rbx), %rdi; call *.Lunlock(%rbx)\n"
        ".Lrestore:\n"
        "    mov .Ldlerror_from_errno(%rbx), %rax; test %rax, %rax; jz 1f\n"
        "    mov %r13, (%rbp,%rax)\n"
        "1:  mov %r12d, (%rbp); mov %r15, .Loutcome(%rbx)\n"

        // Unlike a sleep, this keeps the kernel's note of how to restart the thread's own call.
        "stub_waits:\n"
        "    xor %edi, %edi; xor %esi, %esi; xor %edx, %edx; xor %r10d, %r10d; xor %r9d, %r9d\n"
        "    lea .Lpatience(%rbx), %r8; mov $.LSYS_pselect6, %eax; syscall\n"
        "    mov .Larea(%rbx), %rdi; mov .Larea_bytes(%rbx), %rsi; mov $.LSYS_munmap, %eax\n"
        "    mov .Lframe(%rbx), %rsp; jmp *.Lsystem_call(%rbx)\n"

        // Each sets the zero flag if nobody, not even this thread, held the lock in rdi. A process
        // without trylock has one thread, and its loader only counts.
        ".Ltake:\n"
        "    cmpl $0, .Ldepth(%rdi); jne 1f\n"
        "    cmpq $0, .Ltrylock(%rbx); je 1f\n"
        "    push %rdi; call *.Ltrylock(%rbx); pop %rdi; test %eax, %eax\n"
        "1:  ret\n"
        ".Lprobe:\n"
        "    test %rdi, %rdi; jz 1f\n"
        "    cmpl $0, .Ldepth(%rdi)\n"
        "1:  ret\n"
        "stub_end:\n"
        ".popsection");
    // clang-format on
}

#endif
