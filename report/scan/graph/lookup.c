#include "report/scan/graph/lookup.h"

#include "report/scan/graph/arrays.h"
#include "sampler/os/system.h"

#include <stdlib.h>

enum { MAX_STRIDE_BYTES = 1 << 20 }; // between the starts of neighbours in a cluster

// It takes at most one bucket more than it has blocks. Returns how many.
static size_t add_cluster(struct lookup *lookup, uint32_t first, uint32_t last, size_t used) {
    const struct block *blocks = lookup->blocks;
    uint64_t start = blocks[first].start, span_bytes = blocks[last].start - start;
    uint32_t shift = 0;
    while (span_bytes >> shift > last - first) shift++;
    uint32_t last_bucket = (uint32_t)(span_bytes >> shift), block = first;
    for (uint64_t i = 0; i <= last_bucket + 1; i++) {
        while (block < last && blocks[block + 1].start - start <= i << shift) block++;
        lookup->buckets[used + i] = block;
    }
    lookup->range.end = blocks[last].start + HS_MAX(blocks[last].bytes, 1);
    PUSH(lookup->clusters, (struct cluster){{start, lookup->range.end}, used, last_bucket, shift});
    return last_bucket + 2;
}

struct lookup lookup_new(const struct heap *heap) {
    const struct block *blocks = heap->blocks.items;
    size_t count = heap->blocks.count, used = 0;
    struct lookup lookup = {.blocks = blocks, .buckets = array_new(2 * count, sizeof(uint32_t))};
    if (count) lookup.range.start = blocks[0].start;
    for (uint32_t first = 0, last = 0; last < count; last++) {
        if (last + 1 < count && blocks[last + 1].start - blocks[last].start <= MAX_STRIDE_BYTES)
            continue;
        used += add_cluster(&lookup, first, last, used);
        first = last + 1;
    }
    return lookup;
}

static const uint32_t *bucket_of(const struct lookup *lookup, uint64_t address) {
    if (address < lookup->range.start || address >= lookup->range.end) return NULL;
    const struct cluster *cluster = lookup->clusters.items;
    for (size_t count = lookup->clusters.count; count > 1; count -= count / 2)
        cluster += cluster[count / 2].range.start <= address ? count / 2 : 0;
    if (address >= cluster->range.end) return NULL;
    uint64_t bucket = (address - cluster->range.start) >> cluster->shift;
    return &lookup->buckets[cluster->first_bucket + HS_MIN(bucket, cluster->last_bucket)];
}

static uint32_t find_in_bucket(const struct block *blocks, const uint32_t *bucket,
                               uint64_t address) {
    uint32_t block = bucket[0];
    for (uint32_t count = bucket[1] - block + 1; count > 1; count -= count / 2)
        block += blocks[block + count / 2].start <= address ? count / 2 : 0;
    return block_holds(&blocks[block], address) ? block : NO_NODE;
}

void lookup_many(const struct lookup *lookup, const uint64_t *addresses, size_t count,
                 uint32_t *found) {
    const uint32_t *buckets[LOOKUP_BATCH];
    for (size_t i = 0; i < count; i++) {
        buckets[i] = bucket_of(lookup, addresses[i]);
        __builtin_prefetch(buckets[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!buckets[i]) continue;
        __builtin_prefetch(&lookup->blocks[buckets[i][0]]);
        __builtin_prefetch(&lookup->blocks[buckets[i][1]]);
    }
    for (size_t i = 0; i < count; i++)
        found[i] = buckets[i] ? find_in_bucket(lookup->blocks, buckets[i], addresses[i]) : NO_NODE;
}

uint32_t lookup_one(const struct lookup *lookup, uint64_t address) {
    const uint32_t *bucket = bucket_of(lookup, address);
    return bucket ? find_in_bucket(lookup->blocks, bucket, address) : NO_NODE;
}

void lookup_free(struct lookup *lookup) {
    free(lookup->clusters.items);
    array_free(lookup->buckets);
}
