// A thread's previous stack, kept so that its next walk need not cover the same outer frames again.
//
// A walk depends on nothing but the frame that it starts from and the stack words that it reads.
// The trail lists those words. If the ones outside some frame still hold the same values, and the
// new walk comes to that very frame, then the rest of it is already known. Checking a word takes a
// tenth of the time of unwinding a frame, and the result is exact.
//
// Invariant: a trail is a whole stack of short rules, all on the thread's own stack and of one
// generation, or it is empty.
#ifndef HEAPSIEVE_UNWIND_CACHE_LAST_WALK_H
#define HEAPSIEVE_UNWIND_CACHE_LAST_WALK_H

#include "sampler/record/stack.h"
#include "unwind/cache/rules.h"

// A frame as a walk found it.
struct hs_visit {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    union hs_rule rule;
};

struct hs_witness {
    const uintptr_t *address;
    uintptr_t value;
};

struct hs_mark {
    uintptr_t sp;
    uintptr_t fp;
    uint64_t hash;      // of this frame and all outside it
    uint32_t witnesses; // how many vouch for the way from here to the outermost frame
    bool needs_fp;      // that way depends on this frame's fp
};

struct hs_trail {
    uint32_t most_frames;
    uint32_t depth;
    uint32_t generation;
    struct hs_visit *visits;      // of the walk under way, innermost first
    uintptr_t *frames;            // outermost first
    struct hs_mark *marks;        // likewise
    struct hs_witness *witnesses; // likewise, and ending in one that never holds
    void *window_copy;
};

// A trail lives in this many bytes of the caller's, aligned for pointers.
size_t hs_trail_bytes(uint32_t most_frames);
struct hs_trail *hs_trail_open(void *memory, uint32_t most_frames);

// The first witness that no longer holds. There must be one.
static inline const struct hs_witness *hs_first_doubter(const struct hs_witness *witness) {
    for (;; witness += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            if (HS_UNLIKELY(*witness[i].address != witness[i].value)) return witness + i;
    }
}

// How many of the trail's frames, from the outermost, are still vouched for.
static inline uint32_t hs_trail_check(const struct hs_trail *trail) {
    uint32_t depth = trail->depth;
    if (!depth) return 0;
    const struct hs_witness *witness = hs_first_doubter(trail->witnesses);
    while (trail->marks[depth - 1].witnesses > witness - trail->witnesses) depth--;
    return depth;
}

// Makes the stack of the first `kept` frames of the trail and `visited` new ones inside them.
// If `is_plain`, which the caller vouches for as the invariant says, it becomes the new trail.
void hs_trail_extend(struct hs_trail *trail, uint32_t kept, uint32_t visited, bool is_plain,
                     struct hs_stack *stack);

#endif
