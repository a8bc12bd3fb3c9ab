// How a thread gets its change into the recorder without ever waiting long.
//
// Whoever takes the lock first does the maintenance that is due: the backlog is replayed, losses
// are published, and the store is checked and given room for one more change. A thread that cannot
// get that far in time defers its change instead.
#ifndef HEAPSIEVE_SAMPLER_RECORD_ACCESS_H
#define HEAPSIEVE_SAMPLER_RECORD_ACCESS_H

#include "sampler/record/recorder.h"

bool hs_recorder_lock_slowly(struct hs_recorder *recorder, bool is_held, uint64_t timeout_ns);
void hs_recorder_maintain(struct hs_recorder *recorder, bool was_stuck);

// `now_ns` is a recent reading of the clock.
__attribute__((warn_unused_result)) static inline bool
hs_recorder_lock(struct hs_recorder *recorder, uint64_t now_ns, uint64_t timeout_ns) {
    bool is_held = hs_try_lock(&recorder->store.lock);
    return HS_LIKELY(is_held && now_ns < HS_LOAD(recorder->store.due_ns, SEQ_CST)) ||
           hs_recorder_lock_slowly(recorder, is_held, timeout_ns);
}

// Either this sees a request for maintenance, or whoever made it finds the lock free. Returns
// whether it did.
static inline bool hs_recorder_unlock(struct hs_recorder *recorder) {
    bool was_stuck = hs_unlock(&recorder->store.lock);
    if (HS_LIKELY(HS_LOAD(recorder->store.due_ns, SEQ_CST) && !was_stuck)) return false;
    hs_recorder_maintain(recorder, was_stuck);
    return true;
}

// Adds an entry to the backlog. Unless the caller has interrupted the library, it goes on to
// hs_recorder_maintain, since the lock's holder may have left meanwhile.
void hs_recorder_defer(struct hs_recorder *recorder, struct hs_deferred *entry);

// Tells the profile of the losses and of the backlog, with or without the lock.
void hs_recorder_publish_losses(struct hs_recorder *recorder);

// Has the file created as soon as the lock is released.
static inline void hs_recorder_want_file(struct hs_recorder *recorder) {
    HS_STORE(recorder->storage.wants_file, true, RELAXED);
    hs_store_request_maintenance(&recorder->store);
}

#endif
