#include "sampler/os/lock.h"

#include <linux/futex.h>

enum {
    FIRST_PAUSES = 16,
    PAUSES_FOR_ONE_HOLD = 64,
    LAST_TRIES = 64,
    MOST_PAUSES = 1024,
    LEAST_SLEEP_NS = 5000, // what a sleep counts for, even if the clock stands still
};

static bool change(struct hs_lock *lock, uintptr_t from, uintptr_t to) {
    return __atomic_compare_exchange_n(&lock->state, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_RELAXED);
}

static bool take(struct hs_lock *lock, uintptr_t flags) {
    return !HS_LOAD(lock->state, RELAXED) && change(lock, 0, hs_thread_pointer() | flags);
}

// Moving the guarded data to another processor's cache takes as long as holding the lock many
// times. So a holder that keeps coming straight back is left to it, for some tens of microseconds.
// One that does not let go at all has probably lost its processor, and is not worth spinning for.
static bool spin(struct hs_lock *lock, uintptr_t flags) {
    for (uint32_t pauses = FIRST_PAUSES; pauses <= MOST_PAUSES; pauses *= 2) {
        uint32_t before = HS_LOAD(lock->releases, RELAXED);
        for (uint32_t i = 0; i < pauses; i++) hs_pause();
        uint32_t releases = HS_LOAD(lock->releases, RELAXED) - before;
        if (releases <= pauses / FIRST_PAUSES && take(lock, flags)) return true;
        if (!releases && pauses >= PAUSES_FOR_ONE_HOLD) return false;
    }
    for (int tries = 0; tries < LAST_TRIES; tries++, hs_pause())
        if (take(lock, flags)) return true;
    return false;
}

// A sleep counts for no more than was asked, so that a process which was stopped and continued does
// not find its timeout spent.
static bool sleep_and_spin(struct hs_lock *lock, uint64_t *timeout_ns) {
    uint64_t before_ns = hs_now_ns(),
             sleep_ns = *timeout_ns < HS_SHORT_TIMEOUT_NS ? *timeout_ns : HS_SHORT_TIMEOUT_NS;
    uintptr_t state = HS_LOAD(lock->state, RELAXED);
    bool is_over =
        state && change(lock, state, state | HS_LOCK_WANTED) &&
        hs_sleep_on(&lock->state, (uint32_t)state | HS_LOCK_WANTED, sleep_ns) == -ETIMEDOUT;
    // Others may still be asleep, and it is now for this thread to have them woken.
    bool is_taken = take(lock, HS_LOCK_WANTED) || spin(lock, HS_LOCK_WANTED);
    uint64_t spent_ns = hs_now_ns() - before_ns + LEAST_SLEEP_NS;
    *timeout_ns -= is_over || spent_ns > sleep_ns ? sleep_ns : spent_ns;
    return is_taken;
}

HS_COLD bool hs_lock_wait(struct hs_lock *lock, uint64_t *timeout_ns) {
    const uint64_t first_timeout_ns = *timeout_ns;
    bool is_short = first_timeout_ns <= HS_SHORT_TIMEOUT_NS;
    if (!first_timeout_ns || hs_lock_is_mine(lock) ||
        !hs_lock_is_worth_trying(lock, first_timeout_ns))
        return false;
    if (spin(lock, 0)) return true;
    uint32_t releases = HS_LOAD(lock->releases, RELAXED);
    while (*timeout_ns) {
        if (sleep_and_spin(lock, timeout_ns)) return true;
        if (is_short || HS_LOAD(lock->releases, RELAXED) == releases) continue;
        releases = HS_LOAD(lock->releases, RELAXED);
        *timeout_ns = first_timeout_ns;
    }
    uintptr_t state = HS_LOAD(lock->state, RELAXED);
    if (state && HS_LOAD(lock->releases, RELAXED) == releases)
        change(lock, state, state | HS_LOCK_STUCK);
    return false;
}

HS_COLD void hs_lock_wake(struct hs_lock *lock, uintptr_t state) {
    HS_SYSCALL(futex, &lock->state, FUTEX_WAKE_PRIVATE, state & HS_LOCK_STUCK ? INT32_MAX : 1);
}
