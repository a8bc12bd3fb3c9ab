// All that the unwinder knows about the processor. Each processor's file provides:
//
//   HS_FP, HS_SP, HS_REGISTERS  DWARF's register numbers
//   HS_PRESERVED_REGISTERS      a bit for each that a called function keeps for its caller
//   HS_RECORD_TOPS_FRAME        whether the caller's stack pointer is just above a frame record
//   HS_SP_ON_ENTRY()            the stack pointer of the current function's caller
//   HS_SAVE_REGISTERS()         stores the preserved registers and sp, and gives the pc
//   hs_constant_register()      the value of a register that is the same in every frame
//   hs_plain_address()          a return address without its signature
//   HS_BARE_SIGNAL_RETURN       the code that handlers return to if it has no unwind tables, or
//                               zero; the registers, then the pc, lie HS_SIGNAL_REGISTERS above sp
#ifndef HEAPSIEVE_UNWIND_MACHINE_REGISTERS_H
#define HEAPSIEVE_UNWIND_MACHINE_REGISTERS_H

#if defined(__x86_64__)
#include "unwind/machine/x86_64.h"
#else
#include "unwind/machine/aarch64.h"
#endif

// The registers of one frame. `pc` is inside the instruction that the frame is executing.
struct hs_registers {
    uintptr_t pc;
    uint32_t known; // a bit for each value
    uintptr_t value[HS_REGISTERS];
};

// Where a frame pointer points, in code that keeps one.
struct hs_frame_record {
    uintptr_t fp;
    uintptr_t return_address;
};

// Where a walk starts: the caller of the function that evaluated HS_CALLER. It is valid until that
// function returns, so it must not be passed on in a tail call.
struct hs_caller {
    const struct hs_frame_record *record;
    uintptr_t sp;
};

#define HS_CALLER ((struct hs_caller){__builtin_frame_address(0), (uintptr_t)HS_SP_ON_ENTRY()})

// Reads the registers of the function that this is inlined into.
__attribute__((always_inline)) static inline void
hs_registers_here(struct hs_registers *registers) {
    HS_SAVE_REGISTERS(registers->value, registers->pc);
    registers->known = HS_PRESERVED_REGISTERS | 1U << HS_SP;
}

#endif
