// All that the unwinder knows about the processor.
#ifndef HEAPSIEVE_UNWIND_REGISTERS_H
#define HEAPSIEVE_UNWIND_REGISTERS_H

#include <stdint.h>

// DWARF's register numbers.
enum { HS_FP = 6, HS_SP = 7, HS_RETURN = 16, HS_REGISTERS = 17 };

// The registers of one frame. `pc` is inside the instruction that the frame is executing.
struct hs_registers {
    uintptr_t pc;
    uint32_t known; // a bit for each value
    uintptr_t value[HS_REGISTERS];
};

// The registers that a called function keeps for its caller: rbx, rbp, r12 to r15.
#define HS_PRESERVED_REGISTERS (1U << 3 | 1U << HS_FP | 0xfU << 12)

// Where a frame pointer points, in code that keeps one.
struct hs_frame_record {
    uintptr_t fp;
    uintptr_t return_address;
};

// Reads the registers of the function that this is inlined into.
__attribute__((always_inline)) static inline void
hs_registers_here(struct hs_registers *registers) {
    __asm__ volatile("movq %%rbx, 3*8(%1)\n\tmovq %%rbp, 6*8(%1)\n\tmovq %%rsp, 7*8(%1)\n\t"
                     "movq %%r12, 12*8(%1)\n\tmovq %%r13, 13*8(%1)\n\t"
                     "movq %%r14, 14*8(%1)\n\tmovq %%r15, 15*8(%1)\n\t"
                     "leaq -1(%%rip), %0"
                     : "=&a"(registers->pc)
                     : "d"(registers->value)
                     : "memory");
    registers->known = HS_PRESERVED_REGISTERS | 1U << HS_SP;
}

#endif
