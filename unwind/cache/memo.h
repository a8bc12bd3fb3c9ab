// Whole stacks that a thread has walked before, each with a number of the caller's choosing.
//
// A stack is kept as the words that its walk read: if a walk would start from the same frame, and
// those words hold the same values, it would find the same stack. Such a hit is exact, and needs no
// rule and no look-up of the site. When the memo is full it starts afresh.
//
// Native words do not tell Python's frames. A stack with those must be walked and merged, and is
// then known by a hash of its frames, which spares only the look-up.
//
// Invariant: its stacks are of one thread and one generation.
#ifndef HEAPSIEVE_UNWIND_CACHE_MEMO_H
#define HEAPSIEVE_UNWIND_CACHE_MEMO_H

#include "unwind/cache/last_walk.h"
#include "unwind/machine/registers.h"

enum { HS_MEMO_BYTES = 64 << 10, HS_MEMO_CHAIN_BITS = 9, HS_MEMO_HASH_BITS = 7 };

// All zero is empty. It lives at the start of HS_MEMO_BYTES of the caller's.
struct hs_memo {
    uint32_t generation;
    uint32_t used_words;
    bool has_hashes;
    struct hs_memo_hashed {
        uint64_t hash;
        uint32_t number;
    } hashed[1 << HS_MEMO_HASH_BITS];
    uint16_t chains[1 << HS_MEMO_CHAIN_BITS]; // by the first frame, in words from the memo's start
};

// The number that was kept with the caller's stack, or zero.
uint32_t hs_memo_get(struct hs_memo *memo, const struct hs_caller *caller);

// Keeps the stack that was just walked, if it was fit to be kept.
void hs_memo_put(struct hs_memo *memo, const struct hs_last_walk *last, uint32_t number);

// The same two, for a stack that is known by its hash. That is never zero.
uint64_t hs_memo_hash(const struct hs_stack *stack);
uint32_t hs_memo_get_hashed(const struct hs_memo *memo, uint64_t hash);
void hs_memo_put_hashed(struct hs_memo *memo, uint64_t hash, uint32_t number);

void hs_memo_clear(struct hs_memo *memo);

#endif
