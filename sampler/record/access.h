// How a thread gets its change into the ledger without ever waiting long.
//
// Whoever takes the lock first does the chores that are due: the backlog is replayed, losses are
// published, and the store is checked and given room for one more change. A thread that cannot get
// that far in time defers its change instead.
#ifndef HEAPSIEVE_SAMPLER_RECORD_ACCESS_H
#define HEAPSIEVE_SAMPLER_RECORD_ACCESS_H

#include "sampler/record/recorder.h"

bool hs_ledger_lock_slowly(struct hs_ledger *ledger, bool is_held, uint64_t patience_ns);
void hs_ledger_finish_chores(struct hs_ledger *ledger, bool was_stuck);

// `now_ns` is a recent reading of the clock.
__attribute__((warn_unused_result)) static inline bool
hs_ledger_lock(struct hs_ledger *ledger, uint64_t now_ns, uint64_t patience_ns) {
    bool is_held = hs_try_lock(&ledger->store.lock);
    return HS_LIKELY(is_held && now_ns < HS_LOAD(ledger->store.due_ns, SEQ_CST)) ||
           hs_ledger_lock_slowly(ledger, is_held, patience_ns);
}

// Either this sees a call for chores, or whoever made it finds the lock free. Returns whether it
// did.
static inline bool hs_ledger_unlock(struct hs_ledger *ledger) {
    bool was_stuck = hs_unlock(&ledger->store.lock);
    if (HS_LIKELY(HS_LOAD(ledger->store.due_ns, SEQ_CST) && !was_stuck)) return false;
    hs_ledger_finish_chores(ledger, was_stuck);
    return true;
}

// Adds an entry to the backlog. Unless the caller has interrupted the library, it goes on to
// hs_ledger_finish_chores, since the lock's holder may have left meanwhile.
void hs_ledger_defer(struct hs_ledger *ledger, struct hs_deferred *entry);

// Tells the profile of the losses and of the backlog, with or without the lock.
void hs_ledger_publish_losses(struct hs_ledger *ledger);

// Has the file created as soon as the lock is released.
static inline void hs_ledger_want_file(struct hs_ledger *ledger) {
    HS_STORE(ledger->upkeep.wants_file, true, RELAXED);
    hs_store_call_for_chores(&ledger->store);
}

#endif
