#include "report/scan/graph/lookup.h"

#include "report/scan/graph/arrays.h"
#include "sampler/os/system.h"

#include <stdlib.h>

enum { MAX_STRIDE_BYTES = 1 << 20 }; // between the starts of neighbours in a cluster

enum { GRANULE_BYTES = 16, DENSE_SHIFT = 9 }; // a dense bucket has 32 granules

static uint32_t start_bits(const struct block *blocks, uint32_t block, uint32_t last,
                           uint64_t bucket_start) {
    uint32_t bits = 0;
    while (++block <= last && (blocks[block].start - bucket_start) >> DENSE_SHIFT == 0) {
        uint64_t offset_bytes = blocks[block].start - bucket_start;
        if (offset_bytes % GRANULE_BYTES) return 0;
        bits |= UINT32_C(1) << offset_bytes / GRANULE_BYTES;
    }
    return bits;
}

// It takes at most one bucket more than it has blocks. Returns how many.
static size_t add_cluster(struct lookup *lookup, uint32_t first, uint32_t last, size_t used) {
    const struct block *blocks = lookup->blocks;
    uint64_t start = blocks[first].start, span_bytes = blocks[last].start - start;
    uint32_t shift = DENSE_SHIFT;
    while (span_bytes >> shift > last - first) shift++;
    uint32_t last_bucket = (uint32_t)(span_bytes >> shift), block = first;
    for (uint64_t i = 0; i <= last_bucket + 1; i++) {
        while (block < last && blocks[block + 1].start - start <= i << shift) block++;
        lookup->buckets[used + i] = (struct bucket){
            block,
            shift == DENSE_SHIFT ? start_bits(blocks, block, last, start + (i << shift)) : 0};
    }
    lookup->range.end = blocks[last].start + HS_MAX(blocks[last].bytes, 1);
    PUSH(lookup->clusters, (struct cluster){{start, lookup->range.end}, used, last_bucket, shift});
    return last_bucket + 2;
}

struct lookup lookup_new(const struct heap *heap) {
    const struct block *blocks = heap->blocks.items;
    size_t count = heap->blocks.count, used = 0;
    struct lookup lookup = {.blocks = blocks,
                            .buckets = array_new(2 * count, sizeof(struct bucket))};
    if (count) lookup.range.start = blocks[0].start;
    for (uint32_t first = 0, last = 0; last < count; last++) {
        if (last + 1 < count && blocks[last + 1].start - blocks[last].start <= MAX_STRIDE_BYTES)
            continue;
        used += add_cluster(&lookup, first, last, used);
        first = last + 1;
    }
    return lookup;
}

// Where an address falls. The bucket is NULL if that is in no cluster.
struct place {
    const struct bucket *bucket;
    uint64_t offset_bytes;
};

static inline struct place place_of(const struct lookup *lookup, uint64_t address) {
    if (address < lookup->range.start || address >= lookup->range.end) return (struct place){0};
    const struct cluster *cluster = lookup->clusters.items;
    for (size_t count = lookup->clusters.count; count > 1; count -= count / 2)
        cluster += cluster[count / 2].range.start <= address ? count / 2 : 0;
    if (address >= cluster->range.end) return (struct place){0};
    uint64_t offset_bytes = address - cluster->range.start;
    uint64_t bucket = HS_MIN(offset_bytes >> cluster->shift, cluster->last_bucket);
    return (struct place){&lookup->buckets[cluster->first_bucket + bucket],
                          offset_bytes - (bucket << cluster->shift)};
}

static uint32_t block_starting_at(struct place place) {
    if (place.offset_bytes % GRANULE_BYTES || place.offset_bytes >> DENSE_SHIFT) return NO_NODE;
    uint32_t up_to_here = place.bucket->starts << (31 - place.offset_bytes / GRANULE_BYTES);
    if (!(up_to_here >> 31)) return NO_NODE;
    return place.bucket->block + (uint32_t)__builtin_popcount(up_to_here);
}

static uint32_t find_in_bucket(const struct block *blocks, const struct bucket *bucket,
                               uint64_t address) {
    uint32_t block = bucket[0].block;
    for (uint32_t count = bucket[1].block - block + 1; count > 1; count -= count / 2)
        block += blocks[block + count / 2].start <= address ? count / 2 : 0;
    return block_holds(&blocks[block], address) ? block : NO_NODE;
}

void lookup_many(const struct lookup *lookup, const uint64_t *addresses, size_t count,
                 uint32_t *found) {
    struct place places[LOOKUP_BATCH];
    for (size_t i = 0; i < count; i++) {
        places[i] = place_of(lookup, addresses[i]);
        if (places[i].bucket) __builtin_prefetch(places[i].bucket);
    }
    for (size_t i = 0; i < count; i++) {
        found[i] = places[i].bucket ? block_starting_at(places[i]) : NO_NODE;
        if (!places[i].bucket || found[i] != NO_NODE) continue;
        __builtin_prefetch(&lookup->blocks[places[i].bucket[0].block]);
        __builtin_prefetch(&lookup->blocks[places[i].bucket[1].block]);
    }
    for (size_t i = 0; i < count; i++)
        if (places[i].bucket && found[i] == NO_NODE)
            found[i] = find_in_bucket(lookup->blocks, places[i].bucket, addresses[i]);
}

uint32_t lookup_one(const struct lookup *lookup, uint64_t address) {
    const struct bucket *bucket = place_of(lookup, address).bucket;
    return bucket ? find_in_bucket(lookup->blocks, bucket, address) : NO_NODE;
}

void lookup_free(struct lookup *lookup) {
    free(lookup->clusters.items);
    array_free(lookup->buckets);
}
