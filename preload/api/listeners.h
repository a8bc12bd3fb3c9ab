// The host's listeners: their table, and the calls to them. heapsieve.h has the contracts.
//
// Invariant: a listener keeps its place until it is removed and nothing holds it. Each call in
// flight holds it, and so does each of its attachments. Holding one takes no lock.
#ifndef HEAPSIEVE_PRELOAD_API_LISTENERS_H
#define HEAPSIEVE_PRELOAD_API_LISTENERS_H

#define HEAPSIEVE_TYPES_ONLY_
#include "preload/heapsieve.h"
#include "sampler/os/system.h"

extern HS_HIDDEN uint32_t hs_listener_count;

// All that a slow path pays while there are none.
static inline bool hs_has_listeners(void) {
    return HS_UNLIKELY(HS_LOAD(hs_listener_count, RELAXED));
}

// These two end a slow path, once the thread is HS_IN_HOST again. `count` is zero for a block that
// was not sampled. The second makes the callbacks that are due, unless the recorder is out of
// reach.
void hs_listeners_see_block(uintptr_t address, size_t bytes, double count);
void hs_listeners_catch_up(void);

void hs_listeners_after_fork(void);

int64_t hs_listeners_add(const struct heapsieve_listener *listener, size_t struct_bytes);
int hs_listeners_remove(int64_t id);
int hs_listeners_walk(int64_t id, heapsieve_visitor *visit, void *context);

#endif
