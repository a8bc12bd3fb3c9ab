// sampler/os/processor.h, for aarch64.
#ifndef HEAPSIEVE_SAMPLER_OS_AARCH64_H
#define HEAPSIEVE_SAMPLER_OS_AARCH64_H

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>

enum { HS_MACHINE = EM_AARCH64 };

#define HS_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define HS_SEVENTH_ARGUMENT(...) , __VA_ARGS__
#define HS_VDSO_CLOCK "__kernel_clock_gettime"

static inline bool hs_subtract_exhausts(uint64_t *counter, uint64_t amount) {
    uint64_t before = *counter;
    *counter = before - amount;
    return amount >= before;
}

static inline void hs_add_in_place(uint64_t *counter, uint64_t amount) {
    *counter += amount;
}

static inline uintptr_t hs_thread_pointer(void) {
    uintptr_t pointer;
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

static inline long hs_trap(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

// The counter runs at 24 MHz on some processors and at 1 GHz on others.
static inline uint32_t hs_tick(void) {
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return (uint32_t)(count >> 8);
}

static inline double hs_sqrt(double x) {
    __asm__("fsqrt %d0, %d0" : "+w"(x));
    return x;
}

static inline void hs_pause(void) {
    __asm__ volatile("yield");
}

typedef struct {
    uint64_t control;
    uint64_t status;
} hs_float_state;

static inline hs_float_state hs_float_enter(void) {
    hs_float_state hosts;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr"
                     : "=r"(hosts.control), "=r"(hosts.status)
                     :
                     : "memory");
    if (hosts.control) __asm__ volatile("msr fpcr, xzr" : : : "memory");
    return hosts;
}

// Inexact is the only flag that we raise, and most hosts have raised it long before.
static inline void hs_float_leave(hs_float_state hosts) {
    const uint64_t inexact = 0x10;
    if (hosts.control) __asm__ volatile("msr fpcr, %0" : : "r"(hosts.control) : "memory");
    if (!(hosts.status & inexact))
        __asm__ volatile("msr fpsr, %0" : : "r"(hosts.status) : "memory");
}

#endif
