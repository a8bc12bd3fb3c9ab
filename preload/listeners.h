// The host's listeners: their table, and the calls to them. heapsieve.h has the contracts.
//
// Invariant: a listener keeps its place until it is removed and nothing holds it. Each call in
// flight holds it, and so does each of its notes. The ledger's lock guards all of this.
#ifndef HEAPSIEVE_PRELOAD_LISTENERS_H
#define HEAPSIEVE_PRELOAD_LISTENERS_H

#include "preload/errand.h"

extern HS_HIDDEN uint32_t hs_listener_count;

// All that a slow path pays while there are none. It needs no lock.
static inline bool hs_has_listeners(void) {
    return HS_UNLIKELY(HS_LOAD(hs_listener_count, RELAXED));
}

// These two end a slow path, once the thread is HS_IN_HOST again. `count` is zero for a block that
// was not sampled. The second makes the calls that are owed.
void hs_listeners_see_block(uintptr_t address, size_t bytes, double count);
void hs_listeners_catch_up(void);

// Makes the calls that are owed, unless a callback began the errand, and ends it.
void hs_listeners_end_errand(struct hs_errand *errand);

// To be called after hs_ledger_settle, before the lock is released.
void hs_listeners_note_free(uint32_t number);

void hs_listeners_after_fork(void);

int64_t hs_listeners_add(const struct heapsieve_listener *listener, size_t struct_bytes);
int hs_listeners_remove(int64_t id);
int hs_listeners_walk(int64_t id, heapsieve_visitor *visit, void *context);

#endif
