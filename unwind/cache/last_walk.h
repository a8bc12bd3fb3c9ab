// A thread's previous stack, kept so that its next walk need not cover the same outer frames again.
//
// A walk depends on nothing but the frame that it starts from and the stack words that it reads.
// This lists those words. If the ones outside some frame still hold the same values, and the
// new walk comes to that very frame, then the rest of it is already known. Checking a word takes a
// tenth of the time of unwinding a frame, and the result is exact.
//
// Invariant: it is a whole stack of short rules, all on the thread's own stack and of one
// generation, or it is empty.
#ifndef HEAPSIEVE_UNWIND_CACHE_LAST_WALK_H
#define HEAPSIEVE_UNWIND_CACHE_LAST_WALK_H

#include "sampler/stack.h"
#include "unwind/cache/rules.h"

// A frame as a walk found it.
struct hs_walked_frame {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    union hs_rule rule;
};

struct hs_stack_word {
    const uintptr_t *address;
    uintptr_t value;
};

struct hs_cached_frame {
    uintptr_t sp;
    uintptr_t fp;
    uint32_t words; // how many decide the way from here to the outermost frame
    bool needs_fp;  // that way depends on this frame's fp
};

struct hs_last_walk {
    uint32_t most_frames;
    uint32_t depth;
    uint32_t generation;
    struct hs_walked_frame *walked; // of the walk under way, innermost first
    uintptr_t *frames;              // outermost first
    struct hs_cached_frame *cached; // likewise
    struct hs_stack_word *words;    // likewise, and ending in one that always differs
    void *window_copy;
};

// It lives in this many bytes of the caller's, aligned for pointers.
size_t hs_last_walk_bytes(uint32_t most_frames);
struct hs_last_walk *hs_last_walk_open(void *memory, uint32_t most_frames);

// The first word that has changed. There must be one.
static inline const struct hs_stack_word *hs_first_changed_word(const struct hs_stack_word *word) {
    for (;; word += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            if (HS_UNLIKELY(*word[i].address != word[i].value)) return word + i;
    }
}

// How many of its frames, from the outermost, are still on the stack.
static inline uint32_t hs_last_walk_check(const struct hs_last_walk *last) {
    uint32_t depth = last->depth;
    if (!depth) return 0;
    const struct hs_stack_word *word = hs_first_changed_word(last->words);
    while (last->cached[depth - 1].words > word - last->words) depth--;
    return depth;
}

// Makes the stack of the first `kept` frames and `visited` new ones inside them.
// If `is_plain`, which means that it meets the invariant, it is kept for the next walk.
// Either way, `cached` has the `sp` of each frame.
void hs_last_walk_extend(struct hs_last_walk *last, uint32_t kept, uint32_t visited, bool is_plain,
                         struct hs_stack *stack);

#endif
