// unwind/machine/registers.h, for x86-64.
#ifndef HEAPSIEVE_UNWIND_MACHINE_X86_64_H
#define HEAPSIEVE_UNWIND_MACHINE_X86_64_H

#include <stdbool.h>
#include <stdint.h>

enum { HS_FP = 6, HS_SP = 7, HS_REGISTERS = 17, HS_RECORD_TOPS_FRAME = 1, HS_SIGNAL_REGISTERS = 0 };

#define HS_PRESERVED_REGISTERS (1U << 3 | 1U << HS_FP | 0xfU << 12) // rbx, rbp, r12 to r15
#define HS_BARE_SIGNAL_RETURN UINT64_C(0)
#define HS_SP_ON_ENTRY() __builtin_dwarf_cfa()

#define HS_SAVE_REGISTERS(values, pc)                                                        \
    __asm__ volatile("movq %%rbx, 3*8(%1)\n\tmovq %%rbp, 6*8(%1)\n\tmovq %%rsp, 7*8(%1)\n\t" \
                     "movq %%r12, 12*8(%1)\n\tmovq %%r13, 13*8(%1)\n\t"                      \
                     "movq %%r14, 14*8(%1)\n\tmovq %%r15, 15*8(%1)\n\t"                      \
                     "leaq -1(%%rip), %0"                                                    \
                     : "=&a"(pc)                                                             \
                     : "d"(values)                                                           \
                     : "memory")

// NOLINTNEXTLINE(readability-non-const-parameter): other processors have one
static inline bool hs_constant_register(uint64_t number, uintptr_t *value) {
    (void)number, (void)value;
    return false;
}

static inline uintptr_t hs_plain_address(uintptr_t address) {
    return address;
}

#endif
