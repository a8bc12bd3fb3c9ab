// A lock that cannot stall its host. Its holder may be stopped for any length of time, by a signal
// or by a disk, so each waiter has a timeout. One that gives up on a holder flags the
// lock as stuck, and then nobody with a short timeout waits until it is released.
//
// All zero is unlocked. The order is: the file's lock, the recorder's, then any other.
#ifndef HEAPSIEVE_SAMPLER_OS_LOCK_H
#define HEAPSIEVE_SAMPLER_OS_LOCK_H

#include "sampler/os/clock.h"

// With the spinning and the timer's slack, a short wait stays under 2 ms. A longer timeout is
// renewed whenever the lock changes hands.
#define HS_SHORT_TIMEOUT_NS UINT64_C(1500000)
#define HS_LONG_TIMEOUT_NS (250 * HS_MILLISECOND_NS)

enum { HS_LOCK_WANTED = 1, HS_LOCK_STUCK = 2, HS_LOCK_FLAGS = 3 };

struct hs_lock {
    uintptr_t state;   // the holder's hs_thread_pointer with the flags, or zero
    uint32_t releases; // times released
};

bool hs_lock_wait(struct hs_lock *lock, uint64_t *timeout_ns);
void hs_lock_wake(struct hs_lock *lock, uintptr_t state);

// Acquires, paired with the exchange in hs_unlock.
static inline bool hs_try_lock(struct hs_lock *lock) {
    uintptr_t expected = 0;
    return __atomic_compare_exchange_n(&lock->state, &expected, hs_thread_pointer(), false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

// Takes the time that it waits from the timeout. Fails at once if this thread is the holder.
__attribute__((warn_unused_result)) static inline bool hs_lock(struct hs_lock *lock,
                                                               uint64_t *timeout_ns) {
    return HS_LIKELY(hs_try_lock(lock)) || hs_lock_wait(lock, timeout_ns);
}

// Returns whether others had given up on this holder.
static inline bool hs_unlock(struct hs_lock *lock) {
    HS_STORE(lock->releases, HS_LOAD(lock->releases, RELAXED) + 1, RELAXED);
    uintptr_t state = __atomic_exchange_n(&lock->state, 0, __ATOMIC_SEQ_CST);
    if (HS_LIKELY(!(state & HS_LOCK_FLAGS))) return false;
    hs_lock_wake(lock, state);
    return state & HS_LOCK_STUCK;
}

static inline bool hs_lock_is_worth_trying(const struct hs_lock *lock, uint64_t timeout_ns) {
    uintptr_t state = HS_LOAD(lock->state, RELAXED);
    return timeout_ns ? timeout_ns > HS_SHORT_TIMEOUT_NS || !(state & HS_LOCK_STUCK) : !state;
}

static inline uintptr_t hs_lock_holder(const struct hs_lock *lock) {
    return HS_LOAD(lock->state, RELAXED) & ~(uintptr_t)HS_LOCK_FLAGS;
}

static inline bool hs_lock_is_mine(const struct hs_lock *lock) {
    return hs_lock_holder(lock) == hs_thread_pointer();
}

// For a forked child: frees the lock, and tells whether what it guards was left half changed.
static inline bool hs_lock_reset(struct hs_lock *lock) {
    return __atomic_exchange_n(&lock->state, 0, __ATOMIC_RELAXED);
}

#endif
