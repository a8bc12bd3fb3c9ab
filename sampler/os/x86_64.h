// sampler/os/processor.h, for x86-64.
#ifndef HEAPSIEVE_SAMPLER_OS_X86_64_H
#define HEAPSIEVE_SAMPLER_OS_X86_64_H

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>

enum { HS_MACHINE = EM_X86_64 };

#define HS_AUDIT_ARCH AUDIT_ARCH_X86_64
#define HS_SEVENTH_ARGUMENT(...)
#define HS_VDSO_CLOCK "__vdso_clock_gettime"

// With __builtin_sub_overflow, compilers load, subtract and store in three instructions.
static inline bool hs_subtract_exhausts(uint64_t *counter, uint64_t amount) {
    bool exhausted;
    __asm__("subq %2, %0" : "+m"(*counter), "=@ccbe"(exhausted) : "r"(amount));
    return exhausted;
}

static inline void hs_add_in_place(uint64_t *counter, uint64_t amount) {
    __asm__ volatile("addq %1, %0" : "+m"(*counter) : "r"(amount) : "cc");
}

static inline uintptr_t hs_thread_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

static inline long hs_trap(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uint32_t hs_tick(void) {
    return (uint32_t)(__builtin_ia32_rdtsc() >> 14);
}

static inline double hs_sqrt(double x) {
    __asm__("sqrtsd %0, %0" : "+x"(x));
    return x;
}

static inline void hs_pause(void) {
    __builtin_ia32_pause();
}

typedef uint32_t hs_float_state;

static inline hs_float_state hs_float_read(void) {
    hs_float_state state;
    __asm__ volatile("stmxcsr %0" : "=m"(state) : : "memory");
    return state;
}

static inline void hs_float_write(hs_float_state state) {
    __asm__ volatile("ldmxcsr %0" : : "m"(state) : "memory");
}

enum { HS_FLOAT_FLAGS = 0x3f, HS_FLOAT_INEXACT = 0x20, HS_FLOAT_DEFAULT_MODE = 0x1f80 };

static inline hs_float_state hs_float_enter(void) {
    hs_float_state hosts = hs_float_read();
    if ((hosts & ~(hs_float_state)HS_FLOAT_FLAGS) != HS_FLOAT_DEFAULT_MODE)
        hs_float_write(HS_FLOAT_DEFAULT_MODE);
    return hosts;
}

// Inexact is the only flag that we raise, and most hosts have raised it long before.
static inline void hs_float_leave(hs_float_state hosts) {
    bool is_unchanged = (hosts & ~(hs_float_state)(HS_FLOAT_FLAGS ^ HS_FLOAT_INEXACT)) ==
                        (HS_FLOAT_DEFAULT_MODE | HS_FLOAT_INEXACT);
    if (!is_unchanged && hs_float_read() != hosts) hs_float_write(hosts);
}

#endif
