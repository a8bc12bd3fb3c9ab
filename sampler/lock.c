#include "sampler/lock.h"

#include <linux/futex.h>

enum {
    FIRST_PAUSES = 16,
    PAUSES_FOR_ONE_TURN = 64,
    LAST_TRIES = 64,
    MOST_PAUSES = 1024,
    NAPS_BEFORE_GIVING_UP = 10
};

static bool change(struct hs_lock *lock, uint32_t from, uint32_t to) {
    return __atomic_compare_exchange_n(&lock->state, &from, to, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static bool take(struct hs_lock *lock, uint32_t state) {
    return HS_LOAD(lock->state, RELAXED) == HS_LOCK_FREE && change(lock, HS_LOCK_FREE, state);
}

// Moving the books to another processor's cache takes as long as many turns. So a holder that keeps
// coming straight back is left to it, for some tens of microseconds. One that does not let go at
// all has probably lost its processor, and is not worth spinning for.
static bool spin(struct hs_lock *lock, uint32_t state) {
    for (uint32_t pauses = FIRST_PAUSES; pauses <= MOST_PAUSES; pauses *= 2) {
        uint32_t before = HS_LOAD(lock->turns, RELAXED);
        for (uint32_t i = 0; i < pauses; i++) hs_pause();
        uint32_t turns = HS_LOAD(lock->turns, RELAXED) - before;
        if (turns <= pauses / FIRST_PAUSES && take(lock, state)) return true;
        if (!turns && pauses >= PAUSES_FOR_ONE_TURN) return false;
    }
    for (int tries = 0; tries < LAST_TRIES; tries++, hs_pause())
        if (take(lock, state)) return true;
    return false;
}

// Patience is counted in naps, not read off the clock, so that a process which was stopped and
// continued does not find its second already spent.
HS_COLD bool hs_lock_wait(struct hs_lock *lock) {
    if (HS_LOAD(lock->state, RELAXED) == HS_LOCK_STUCK) return false;
    if (spin(lock, HS_LOCK_HELD)) return true;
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
        // Others may still be asleep, and it is now for this thread to have them woken.
        if (spin(lock, HS_LOCK_WANTED)) return true;
    }
}

HS_COLD void hs_lock_wake(struct hs_lock *lock, uint32_t state) {
    HS_SYSCALL(futex, &lock->state, FUTEX_WAKE_PRIVATE, state == HS_LOCK_STUCK ? INT32_MAX : 1);
}
