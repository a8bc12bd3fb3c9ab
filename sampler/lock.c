#include "sampler/lock.h"

#include <linux/futex.h>

enum { SPINS = 100, NAPS_BEFORE_GIVING_UP = 10 };

static bool change(struct hs_lock *lock, uint32_t from, uint32_t to) {
    return __atomic_compare_exchange_n(&lock->state, &from, to, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

// Patience is counted in naps, not read off the clock, so that a process which was stopped and
// continued does not find its second already spent.
HS_COLD bool hs_lock_wait(struct hs_lock *lock) {
    for (int spin = 0; spin < SPINS && HS_LOAD(lock->state, RELAXED) != HS_LOCK_STUCK; spin++) {
        hs_pause();
        if (HS_LOAD(lock->state, RELAXED) == HS_LOCK_FREE && hs_try_lock(lock)) return true;
    }
    const struct timespec nap = {.tv_nsec = HS_SECOND_NS / NAPS_BEFORE_GIVING_UP};
    uint32_t turns = HS_LOAD(lock->turns, RELAXED);
    for (int naps = 0;;) {
        if (change(lock, HS_LOCK_FREE, HS_LOCK_WANTED)) return true;
        if (HS_LOAD(lock->state, RELAXED) == HS_LOCK_STUCK) return false;
        change(lock, HS_LOCK_HELD, HS_LOCK_WANTED);
        uint64_t before_ns = hs_now_ns();
        HS_SYSCALL(futex, &lock->state, FUTEX_WAIT_PRIVATE, HS_LOCK_WANTED, &nap);
        naps += hs_now_ns() - before_ns >= (uint64_t)nap.tv_nsec;
        if (HS_LOAD(lock->turns, RELAXED) != turns) {
            turns = HS_LOAD(lock->turns, RELAXED);
            naps = 0;
        } else if (naps >= NAPS_BEFORE_GIVING_UP) {
            change(lock, HS_LOCK_WANTED, HS_LOCK_STUCK);
        }
    }
}

HS_COLD void hs_lock_wake(struct hs_lock *lock, uint32_t state) {
    HS_SYSCALL(futex, &lock->state, FUTEX_WAKE_PRIVATE, state == HS_LOCK_STUCK ? INT32_MAX : 1);
}
