// Finds a record in the store by the bytes that it begins with. The record itself is the key, so a
// slot needs only its reference and a part of its hash.
//
// All zero, but for the budget, is empty. Callers hold the recorder's lock.
#ifndef HEAPSIEVE_SAMPLER_RECORD_INDEX_H
#define HEAPSIEVE_SAMPLER_RECORD_INDEX_H

#include "sampler/os/system.h"
#include "sampler/record/store.h"

struct hs_index_slot {
    uint32_t hash;
    hs_ref record; // zero if the slot is empty
};

struct hs_index {
    // The slots' address, with log2 of their number in its low bits: one word, so that a jump out
    // of a signal handler never pairs one size with another's address.
    uintptr_t slots;
    size_t entries;
    struct hs_budget *budget;
};

static inline struct hs_index_slot *hs_index_start(uintptr_t slots) {
    return (struct hs_index_slot *)(slots & ~(uintptr_t)63);
}

static inline size_t hs_index_mask(uintptr_t slots) {
    return ((size_t)1 << (slots & 63)) - 1;
}

static inline hs_ref hs_index_find(const struct hs_index *index, const struct hs_store *store,
                                   uint32_t hash, const void *start, size_t bytes) {
    if (!index->slots) return 0;
    for (size_t i = hash;; i++) {
        struct hs_index_slot slot = hs_index_start(index->slots)[i & hs_index_mask(index->slots)];
        if (!slot.record || (slot.hash == hash && hs_store_holds(store, slot.record, start, bytes)))
            return slot.record;
    }
}

// Must succeed before each hs_index_add. Fails only for want of memory or budget.
bool hs_index_make_room(struct hs_index *index);
void hs_index_add(struct hs_index *index, uint32_t hash, hs_ref record);

void hs_index_release(struct hs_index *index);

#endif
