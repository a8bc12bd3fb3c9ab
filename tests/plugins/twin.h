// Defines a function that calls its argument from a frame of the given size.
#ifndef HEAPSIEVE_TESTS_PLUGINS_TWIN_H
#define HEAPSIEVE_TESTS_PLUGINS_TWIN_H

#define TWIN(name, bytes)                                                                  \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"            \
            ".cfi_startproc\n sub $" #bytes ", %rsp\n .cfi_adjust_cfa_offset " #bytes "\n" \
            " call *%rdi\n add $" #bytes ", %rsp\n ret\n.cfi_endproc\n"                    \
            ".size " #name ", . - " #name "\n")

#endif
