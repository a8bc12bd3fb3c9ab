// A hash table from one 64-bit word to another, with linear probing. Zero is no key and no value,
// and an all-zero table is empty.
//
// One thread at a time may change a table. If it is `shared`, others may read it meanwhile: they
// see every entry that was added before they began, unless it is being cleared.
#ifndef HEAPSIEVE_SAMPLER_OS_TABLE_H
#define HEAPSIEVE_SAMPLER_OS_TABLE_H

#include "sampler/os/system.h"

struct hs_slot {
    uint64_t key;
    uint64_t value;
};

struct hs_table {
    // The slots' address, with 64 minus log2 of their number in its low bits: one word, so that a
    // reader never pairs one size with another's address.
    uintptr_t slots;
    size_t entries;
    struct hs_budget *budget;
    bool shared; // outgrown slots are emptied but stay mapped, for readers still in them
};

static inline struct hs_slot *hs_slots_start(uintptr_t slots) {
    return (struct hs_slot *)(slots & ~(uintptr_t)63);
}

static inline size_t hs_slots_mask(uintptr_t slots) {
    return UINT64_MAX >> (slots & 63);
}

static inline size_t hs_slots_home(uintptr_t slots, uint64_t key) {
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (slots & 63);
}

// Looks in one snapshot of `slots`, which must not be zero. Misses if the table has grown since.
static inline uint64_t hs_slots_get(uintptr_t slots, uint64_t key) {
    struct hs_slot *slot = hs_slots_start(slots);
    for (size_t i = hs_slots_home(slots, key);; i = (i + 1) & hs_slots_mask(slots)) {
        uint64_t found = HS_LOAD(slot[i].key, ACQUIRE); // pairs with the store that adds a key
        if (HS_LIKELY(found == key)) return HS_LOAD(slot[i].value, RELAXED);
        if (!found) return 0;
    }
}

static inline uint64_t hs_table_get(const struct hs_table *table, uint64_t key) {
    for (uintptr_t tried = 0;;) {
        uintptr_t slots = HS_LOAD(table->slots, ACQUIRE); // pairs with the store after growing
        if (slots == tried) return 0;
        uint64_t value = hs_slots_get(slots, key);
        if (value) return value;
        tried = slots;
    }
}

// Adds or replaces. Fails only for want of memory or budget.
bool hs_table_put(struct hs_table *table, uint64_t key, uint64_t value);

// Makes sure that the next hs_table_put cannot fail.
bool hs_table_make_room(struct hs_table *table);

void hs_table_clear(struct hs_table *table);

// Unmaps the slots. No reader may be left.
void hs_table_release(struct hs_table *table);

// Folds two more words into a hash, for keys that stand for something longer. Keys are compared
// by hash alone: among a million, two collide with a chance of 3 in 100 million.
static inline uint64_t hs_hash(uint64_t hash, uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)(a ^ UINT64_C(0xd6e8feb86659fd93)) *
                                (b ^ hash ^ UINT64_C(0xa3b195354a39b70d));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hs_hash_bytes(uint64_t hash, const void *data, size_t bytes);

#endif
