// The live set: the sampled blocks that have not been freed, by address.
//
// Invariant: the filter holds the address of every block in the index. Callers hold the ledger's
// lock, except for hs_live_may_hold.
#ifndef HEAPSIEVE_SAMPLER_LIVE_H
#define HEAPSIEVE_SAMPLER_LIVE_H

#include "sampler/layout.h"
#include "sampler/table.h"

struct hs_block {
    uintptr_t address; // zero while the block is out of the index
    uint64_t size_bytes;
    double count; // the blocks that it stands for
    uint64_t born_ns;
    uint64_t stamp; // its thread and that thread's byte count, just after its birth
    hs_ref site;    // zero once deleted
    uint32_t next_unused;
};

// Blocks are numbered from 1, and keep their number until they are deleted. All zero is empty.
struct hs_live {
    struct hs_table index;
    uint32_t removals; // odd while entries of the index are moving
    uint32_t first_unused;
    uint32_t highest;
    uint32_t capacity;
    struct hs_block *blocks;
};

// Valid until the next hs_live_create.
static inline struct hs_block *hs_live_block(const struct hs_live *live, uint32_t number) {
    return &live->blocks[number - 1];
}

// Whether the block is out of the index, and yet not deleted.
static inline bool hs_live_is_pending(const struct hs_live *live, uint32_t number) {
    return number <= live->highest && !hs_live_block(live, number)->address &&
           hs_live_block(live, number)->site;
}

// Returns the number of a block to fill in, with room to index it, or zero without memory.
uint32_t hs_live_create(struct hs_live *live);
void hs_live_delete(struct hs_live *live, uint32_t number);

// The address must not be in the index. Fails only for want of memory.
bool hs_live_index(struct hs_live *live, uint32_t number, uintptr_t address);

// Returns the number of the block that was at this address, or zero.
uint32_t hs_live_unindex(struct hs_live *live, uintptr_t address);

// Takes no lock. Never false for an address in the index, and seldom true for another.
bool hs_live_may_hold(const struct hs_live *live, uintptr_t address);

void hs_live_release(struct hs_live *live);

#endif
