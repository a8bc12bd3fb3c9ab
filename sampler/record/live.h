// The live set: the sampled blocks that have not been freed, by address.
//
// Neighbouring addresses have neighbouring buckets, so that the index misses the cache no more than
// the heap does. That would make runs under open addressing, so buckets are chains.
//
// A block that stands for itself alone takes 32 bytes. What only some samples need lies in arrays
// beside those, whose pages are otherwise never touched.
//
// Invariant: the filter holds the address of every sample in the index. Callers hold the recorder's
// lock, except for hs_live_may_hold.
#ifndef HEAPSIEVE_SAMPLER_RECORD_LIVE_H
#define HEAPSIEVE_SAMPLER_RECORD_LIVE_H

#include "sampler/format/layout.h"
#include "sampler/os/system.h"

enum { HS_LIVE_SIZE_BITS = 30, HS_LIVE_HAS_EXTRA = (1 << HS_LIVE_SIZE_BITS) - 1 };

// Which size class a sample was added to.
enum hs_class_kind { HS_CLASS_NONE, HS_CLASS_OWN, HS_CLASS_SPARE };

struct hs_live_sample {
    uintptr_t address;                        // zero while the sample is out of the index
    uint32_t next;                            // in its bucket, or among the deleted
    hs_ref site;                              // zero once deleted
    uint64_t born_ns;                         // since the profile began
    uint32_t stamp;                           // see hs_moment
    uint32_t short_bytes : HS_LIVE_SIZE_BITS; // its size, or HS_LIVE_HAS_EXTRA
    uint32_t class_kind : 2;
};

_Static_assert(sizeof(struct hs_live_sample) == 32, "`exact` pays this for each live block");

struct hs_live_extra {
    uint64_t size_bytes;
    double count;         // the blocks that it stands for
    hs_ref size_class;    // or zero, if it must be looked up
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
    bool fills_filter; // instead of counting in it, since every block is expected here
    // Each chunk holds twice as many samples as the last. None moves, since readers take no lock.
    // After its samples come their references to records, and then their extras.
    struct hs_live_sample *chunks[HS_LIVE_CHUNKS];
};

struct hs_live_place {
    struct hs_live_sample *chunk;
    size_t capacity;
    size_t index;
};

static inline struct hs_live_place hs_live_place_of(const struct hs_live *live, uint32_t number) {
    uint32_t place = number - 1 + (1U << HS_FIRST_CHUNK_BITS);
    int bits = 31 - __builtin_clz(place);
    return (struct hs_live_place){live->chunks[bits - HS_FIRST_CHUNK_BITS], 1U << bits,
                                  place ^ 1U << bits};
}

static inline struct hs_live_sample *hs_live_at(const struct hs_live *live, uint32_t number) {
    struct hs_live_place place = hs_live_place_of(live, number);
    return place.chunk + place.index;
}

// Leads to its hs_sample_record, if any, which stays with the number for its next sample.
static inline hs_ref *hs_live_record(const struct hs_live *live, uint32_t number) {
    struct hs_live_place place = hs_live_place_of(live, number);
    return (hs_ref *)(place.chunk + place.capacity) + place.index;
}

static inline bool hs_live_has_extra(const struct hs_live_sample *sample) {
    return sample->short_bytes == HS_LIVE_HAS_EXTRA;
}

// Only for a sample that has one.
static inline struct hs_live_extra *hs_live_extra_at(const struct hs_live *live, uint32_t number) {
    struct hs_live_place place = hs_live_place_of(live, number);
    hs_ref *records = (hs_ref *)(place.chunk + place.capacity);
    return (struct hs_live_extra *)(records + place.capacity) + place.index;
}

// What a sample's extra holds, or would hold if it had one.
static inline struct hs_live_extra hs_live_read(const struct hs_live *live, uint32_t number) {
    const struct hs_live_sample *sample = hs_live_at(live, number);
    return hs_live_has_extra(sample) ? *hs_live_extra_at(live, number)
                                     : (struct hs_live_extra){sample->short_bytes, 1, 0, 0};
}

// Gives the sample an extra, unless it has one.
struct hs_live_extra *hs_live_extend(struct hs_live *live, uint32_t number);

// Whether the sample is out of the index, and yet not deleted.
static inline bool hs_live_is_pending(const struct hs_live *live, uint32_t number) {
    return number <= live->highest && !hs_live_at(live, number)->address &&
           hs_live_at(live, number)->site;
}

// Returns a sample to fill in, or NULL without memory. The next two take it along with its number.
struct hs_live_sample *hs_live_create(struct hs_live *live, uint64_t size_bytes, double count,
                                      uint32_t *number);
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
