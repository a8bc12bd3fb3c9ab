#include "sampler/os/clock.h"

#include <linux/futex.h>

static int read_by_trap(clockid_t clock, struct timespec *time) {
    return (int)hs_trap(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0);
}

static int read_if_allowed(clockid_t clock, struct timespec *time) {
    int result = (int)HS_SYSCALL(clock_gettime, clock, time);
    if (result != HS_REFUSED) return result;
    hs_sandbox_lose(HS_SANDBOX_CLOCK);
    clock = clock == CLOCK_REALTIME ? CLOCK_REALTIME_COARSE : CLOCK_MONOTONIC_COARSE;
    return hs_clock.vdso ? hs_clock.vdso(clock, time) : result;
}

struct hs_clock hs_clock = {.read = read_by_trap};

void hs_clock_open(hs_clock_reader *vdso) {
    hs_clock.vdso = vdso;
    if (vdso && !hs_clock.is_restricted) HS_STORE(hs_clock.read, vdso, RELAXED);
}

void hs_clock_restrict(void) {
    HS_STORE(hs_clock.is_restricted, true, RELAXED);
    HS_STORE(hs_clock.read, read_if_allowed, SEQ_CST);
}

long hs_sleep_on(const void *word, uint32_t expected, uint64_t ns) {
    const struct timespec limit = {.tv_nsec = (long)ns};
    return HS_SYSCALL(futex, word, FUTEX_WAIT_PRIVATE, expected, &limit);
}

void hs_sleep(uint64_t ns) {
    static const uint32_t never_woken;
    hs_sleep_on(&never_woken, 0, ns);
}
