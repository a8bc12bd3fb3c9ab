// The slow paths that all hooks share.
//
// None of these holds a lock or a guard on return, so the allocator that is called between them
// may throw, wait, or call a hook itself. None changes errno.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_TRACK_H
#define HEAPSIEVE_PRELOAD_RUNTIME_TRACK_H

#include "preload/runtime/next.h"
#include "sampler/record/filter.h"
#include "unwind/walk.h"

static inline bool hs_overflows(size_t bytes) {
    return hs_buffer_overflows(&hs_self.buffer, bytes);
}

// An allocation on its way through the slow path.
struct hs_call {
    struct hs_caller caller;
    size_t bytes;
    uint64_t top; // the thread's byte count before the allocator was called
};

// Takes back what the fast path counted. To be evaluated in the hook's slow twin, which the hook
// reaches by a tail call, so that its caller is the host.
#define HS_CALL(counted_bytes, bytes) hs_call_from(HS_CALLER, (counted_bytes), (bytes))

static inline struct hs_call hs_call_from(struct hs_caller caller, size_t counted_bytes,
                                          size_t bytes) {
    hs_buffer_undo(&hs_self.buffer, counted_bytes);
    hs_self.last_block = 0;
    return (struct hs_call){caller, bytes, hs_buffer_top(&hs_self.buffer)};
}

// Whether the allocator allocated through our hooks during the call.
static inline bool hs_call_reentered(const struct hs_call *call) {
    return hs_buffer_top(&hs_self.buffer) != call->top;
}

// Counts what the allocator returned, samples it if it is due, and returns it. NULL is ignored.
void *hs_track(const struct hs_call *call, void *block);

// Comes before the allocator frees a block that the filter may hold. It returns false only for a
// block of the loader's that must not be freed.
bool hs_track_free(void *block);

// What the beginning of a resize leaves for its end. All zero is for a block that is no sample.
struct hs_resize {
    uint32_t number;
    uint32_t profile;
    struct hs_deferred *resize_end; // instead of the number, if the first was deferred
};

// These two surround a call that frees the block only if it succeeds.
struct hs_resize hs_track_resizing(void *block);
void hs_track_resized(struct hs_resize resize, void *block, bool was_freed);

// Frees every sample that begins in the range.
void hs_track_free_range(uintptr_t start, size_t bytes);

#endif
