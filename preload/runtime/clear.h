// Zeroes the uninitialized bytes of new blocks, in an exact run that is to be scanned at its exit.
// A pointer that a block's last owner left there would hide a leak.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_CLEAR_H
#define HEAPSIEVE_PRELOAD_RUNTIME_CLEAR_H

#include "preload/runtime/process.h"
#include "preload/runtime/track.h"

// All that other runs pay. The functions below check the rest.
static inline bool hs_may_clear(void) {
    return HS_UNLIKELY(hs_process.settings.scans_at_exit);
}

// Finds out whether the allocator can tell a block's usable size. Until then it is taken not to.
void hs_clear_prepare(void);

// Each returns the block, which may be NULL. The second is for blocks of hs_next's, and clears
// their slack too, which a realloc would keep.
void *hs_clear(void *block, size_t bytes);
void *hs_clear_usable(void *block, size_t bytes);

// Clears nothing of a resized block unless the allocator can tell how large it was.
void *hs_realloc_and_clear(void *block, size_t bytes);

static inline void *hs_track_uninitialized(const struct hs_call *call, void *block) {
    return hs_track(call, hs_may_clear() ? hs_clear(block, call->bytes) : block);
}

#endif
