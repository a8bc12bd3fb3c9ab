// unwind/machine/registers.h, for aarch64.
#ifndef HEAPSIEVE_UNWIND_MACHINE_AARCH64_H
#define HEAPSIEVE_UNWIND_MACHINE_AARCH64_H

#include "sampler/os/system.h"

#include <elf.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    HS_FP = 29,
    HS_SP = 31,
    HS_REGISTERS = 32,
    HS_RECORD_TOPS_FRAME = 0,
    HS_SIGNAL_REGISTERS = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs),
};

#define HS_PRESERVED_REGISTERS (0x7ffU << 19)              // x19 to x29
#define HS_BARE_SIGNAL_RETURN UINT64_C(0xd4000001d2801168) // mov x8, #139; svc 0

// clang's __builtin_dwarf_cfa is the frame pointer here. It has had the other since version 15.
#ifdef __clang__
#define HS_SP_ON_ENTRY() __builtin_sponentry()
#else
#define HS_SP_ON_ENTRY() __builtin_dwarf_cfa()
#endif

#define HS_SAVE_REGISTERS(values, pc)                                             \
    __asm__ volatile("mov x16, %1\n\t"                                            \
                     "stp x19, x20, [x16, 19*8]\n\tstp x21, x22, [x16, 21*8]\n\t" \
                     "stp x23, x24, [x16, 23*8]\n\tstp x25, x26, [x16, 25*8]\n\t" \
                     "stp x27, x28, [x16, 27*8]\n\tstr x29, [x16, 29*8]\n\t"      \
                     "mov x17, sp\n\tstr x17, [x16, 31*8]\n\tadr %0, ."           \
                     : "=r"(pc)                                                   \
                     : "r"(values)                                                \
                     : "x16", "x17", "memory")

// A frame that holds SVE vectors has a size in terms of VG, their length in words.
static inline bool hs_constant_register(uint64_t number, uintptr_t *value) {
    enum { VG = 46, HAS_SVE = 1 << 22 };
    if (number != VG || !(hs_auxiliary(AT_HWCAP) & HAS_SVE)) return false;
    register uintptr_t x0 __asm__("x0");
    __asm__ volatile(".inst 0x04e0e3e0" : "=r"(x0)); // cntd x0
    *value = x0;
    return true;
}

// xpaclri, which processors without pointer authentication pass over.
static inline uintptr_t hs_plain_address(uintptr_t address) {
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

#endif
