// Finds the block that holds an address, in one or two misses of the cache.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_LOOKUP_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_LOOKUP_H

#include "report/heap/heap.h"

#define NO_NODE UINT32_MAX

enum { LOOKUP_BATCH = 256 };

// Blocks that lie close together. Its addresses are cut into no more buckets than it has
// blocks.
struct cluster {
    struct address_range range;
    size_t first_bucket;
    uint32_t last_bucket; // counted from the first
    uint32_t shift;
};

// Most pointers are to a block's start, and among small blocks the bucket alone answers those.
struct bucket {
    uint32_t block;  // the last that starts at or before it
    uint32_t starts; // a bit for each 16 bytes, set if a later block starts there; or zero
};

struct lookup {
    const struct block *blocks;
    struct address_range range; // no block lies outside
    VECTOR(struct cluster) clusters;
    struct bucket *buckets;
};

// An empty block holds its own start.
static inline bool block_holds(const struct block *block, uint64_t address) {
    return address - block->start < block->bytes || address == block->start;
}

struct lookup lookup_new(const struct heap *heap);

// Gives each of at most LOOKUP_BATCH addresses its block, or NO_NODE. Their misses overlap.
void lookup_many(const struct lookup *lookup, const uint64_t *addresses, size_t count,
                 uint32_t *found);

uint32_t lookup_one(const struct lookup *lookup, uint64_t address);

void lookup_free(struct lookup *lookup);

#endif
