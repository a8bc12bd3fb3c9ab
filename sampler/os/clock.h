// The time, from the vDSO for as long as the program allows.
#ifndef HEAPSIEVE_SAMPLER_OS_CLOCK_H
#define HEAPSIEVE_SAMPLER_OS_CLOCK_H

#include "sampler/os/system.h"

#include <time.h>

#define HS_MILLISECOND_NS UINT64_C(1000000)
#define HS_SECOND_NS UINT64_C(1000000000)

typedef int hs_clock_reader(clockid_t clock, struct timespec *time);

struct hs_clock {
    hs_clock_reader *read; // a system call, until hs_clock_open
    hs_clock_reader *vdso;
    bool is_restricted; // hs_tick must not be called either
};

extern HS_HIDDEN struct hs_clock hs_clock;

void hs_clock_open(hs_clock_reader *vdso);

// The vDSO reads the processor's counter, or else makes a system call. The program is about to
// forbid one of these, so from now on the call is made only if allowed, and the kernel's ticks
// serve otherwise.
void hs_clock_restrict(void);

static inline uint64_t hs_clock_ns(clockid_t clock) {
    struct timespec time = {0};
    HS_LOAD(hs_clock.read, RELAXED)(clock, &time);
    return (uint64_t)time.tv_sec * HS_SECOND_NS + (uint64_t)time.tv_nsec;
}

static inline uint64_t hs_now_ns(void) {
    return hs_clock_ns(CLOCK_MONOTONIC);
}

// Up to 10 ms behind hs_now_ns, and several times cheaper.
static inline uint64_t hs_coarse_ns(void) {
    return hs_clock_ns(CLOCK_MONOTONIC_COARSE);
}

// Sleeps for under a second, unless the word changes or the sandbox forbids it.
long hs_sleep_on(const void *word, uint32_t expected, uint64_t ns);
void hs_sleep(uint64_t ns);

#endif
