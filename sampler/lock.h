// A lock that cannot hang its host. Its holder may be stopped for good, by a signal handler that
// never returns, so a waiter gives up after a second in which the lock has not changed hands. From
// then on nobody waits until it is released.
//
// All zero is unlocked. A thread may take the module list's lock while it holds the ledger's, and
// holds no other two at once.
#ifndef HEAPSIEVE_SAMPLER_LOCK_H
#define HEAPSIEVE_SAMPLER_LOCK_H

#include "sampler/system.h"

enum { HS_LOCK_FREE, HS_LOCK_HELD, HS_LOCK_WANTED, HS_LOCK_STUCK };

struct hs_lock {
    uint32_t state;
    uint32_t turns; // times released
};

bool hs_lock_wait(struct hs_lock *lock);
void hs_lock_wake(struct hs_lock *lock, uint32_t state);

// Acquires, paired with the exchange in hs_unlock.
static inline bool hs_try_lock(struct hs_lock *lock) {
    uint32_t expected = HS_LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, HS_LOCK_HELD, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

__attribute__((warn_unused_result)) static inline bool hs_lock(struct hs_lock *lock) {
    return HS_LIKELY(hs_try_lock(lock)) || hs_lock_wait(lock);
}

static inline void hs_unlock(struct hs_lock *lock) {
    HS_STORE(lock->turns, HS_LOAD(lock->turns, RELAXED) + 1, RELAXED);
    uint32_t state = __atomic_exchange_n(&lock->state, HS_LOCK_FREE, __ATOMIC_RELEASE);
    if (HS_UNLIKELY(state != HS_LOCK_HELD)) hs_lock_wake(lock, state);
}

// For a forked child: frees the lock, and tells whether what it guards was left half changed.
static inline bool hs_lock_reset(struct hs_lock *lock) {
    return __atomic_exchange_n(&lock->state, HS_LOCK_FREE, __ATOMIC_RELAXED) != HS_LOCK_FREE;
}

#endif
