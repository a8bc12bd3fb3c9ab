// The live set: the sampled blocks that have not been freed, by address.
//
// Neighbouring addresses have neighbouring buckets, so that the index misses the cache no more than
// the heap does. That would make runs under open addressing, so buckets are chains.
//
// Invariant: the filter holds the address of every sample in the index. Callers hold the recorder's
// lock, except for hs_live_may_hold.
#ifndef HEAPSIEVE_SAMPLER_RECORD_LIVE_H
#define HEAPSIEVE_SAMPLER_RECORD_LIVE_H

#include "sampler/format/layout.h"
#include "sampler/os/system.h"

struct hs_live_sample {
    uintptr_t address; // zero while the sample is out of the index
    uint32_t next;     // in its bucket, or among the deleted
    hs_ref site;       // zero once deleted
    uint64_t size_bytes;
    double count;     // the blocks that it stands for
    uint64_t born_ns; // since the profile began
    uint32_t stamp;   // see hs_moment
    hs_ref size_class;
    hs_ref record;        // stays with the number, for its next sample
    uint32_t attachments; // a chain in hs_attachments
};

enum { HS_FIRST_CHUNK_BITS = 8, HS_LIVE_CHUNKS = 31 - HS_FIRST_CHUNK_BITS };

// Samples are numbered from 1, and keep their number until they are deleted. All zero is empty.
struct hs_live {
    uintptr_t buckets; // their address, with log2 of their number in its low bits
    uint32_t changes;  // odd while a chain is being cut
    uint32_t indexed;
    uint32_t first_deleted;
    uint32_t highest;
    // Each chunk holds twice as many samples as the last. None moves, since readers take no lock.
    struct hs_live_sample *chunks[HS_LIVE_CHUNKS];
};

static inline struct hs_live_sample *hs_live_at(const struct hs_live *live, uint32_t number) {
    uint32_t place = number - 1 + (1U << HS_FIRST_CHUNK_BITS);
    int bits = 31 - __builtin_clz(place);
    return &live->chunks[bits - HS_FIRST_CHUNK_BITS][place ^ 1U << bits];
}

// Whether the sample is out of the index, and yet not deleted.
static inline bool hs_live_is_pending(const struct hs_live *live, uint32_t number) {
    return number <= live->highest && !hs_live_at(live, number)->address &&
           hs_live_at(live, number)->site;
}

// Returns a sample to fill in, or NULL without memory. The next two take it along with its number.
struct hs_live_sample *hs_live_create(struct hs_live *live, uint32_t *number);
void hs_live_delete(struct hs_live *live, uint32_t number, struct hs_live_sample *sample);

// The address must not be in the index.
void hs_live_index(struct hs_live *live, uint32_t number, struct hs_live_sample *sample,
                   uintptr_t address);

// Returns the number of the sample that was at this address, or zero.
uint32_t hs_live_unindex(struct hs_live *live, uintptr_t address);

// Likewise, but leaves it in the index.
uint32_t hs_live_find(const struct hs_live *live, uintptr_t address);

// Takes no lock. Never false for an address in the index, and seldom true for another.
bool hs_live_may_hold(const struct hs_live *live, uintptr_t address);

// Takes no lock. Starts to fetch what indexing or unindexing the address will need.
void hs_live_prefetch(const struct hs_live *live, uintptr_t address);

// Rebuilds the index, after a change to it was cut short.
void hs_live_repair(struct hs_live *live);

void hs_live_release(struct hs_live *live);

#endif
