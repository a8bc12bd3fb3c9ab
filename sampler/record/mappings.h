// The anonymous memory that the host mapped itself, as ranges of addresses with a site each.
//
// Invariant: ranges do not overlap, and each has an hs_mapping record that says the same. Callers
// hold the recorder's lock.
//
// The records change after the kernel has, so by then another thread may have mapped the very
// addresses that a call set free. So each new range has a serial number, which is drawn once the
// kernel has mapped it. A call reads the latest beforehand, and later leaves newer ranges alone.
#ifndef HEAPSIEVE_SAMPLER_RECORD_MAPPINGS_H
#define HEAPSIEVE_SAMPLER_RECORD_MAPPINGS_H

#include "sampler/os/table.h"
#include "sampler/record/store.h"

struct hs_extent {
    uintptr_t start;
    uintptr_t end;
};

struct hs_mapped_range {
    struct hs_extent extent;
    uint64_t serial;
    uint64_t born_ns;
    hs_ref site;
    hs_ref record;
    hs_ref sums; // the site's hs_mapped_site, or zero for a reservation
    bool is_reserved;
};

struct hs_mappings {
    struct hs_store *store;
    struct hs_budget *budget;
    // Highest first, which is the order in which the kernel hands addresses out. The slots from
    // `count` to `records` keep only a vacant record each.
    struct hs_mapped_range *ranges;
    size_t count;
    size_t records;
    size_t capacity;
    size_t limit;
    uint64_t mapped_bytes;
    struct hs_table sums; // from a site to its hs_mapped_site
};

void hs_mappings_open(struct hs_mappings *mappings, struct hs_store *store,
                      struct hs_budget *budget, size_t max_size_bytes);
void hs_mappings_release(struct hs_mappings *mappings);

// The lowest range that overlaps the extent, or NULL.
const struct hs_mapped_range *hs_mappings_find(const struct hs_mappings *mappings,
                                               struct hs_extent extent);

// Replaces whatever was there.
void hs_mappings_add(struct hs_mappings *mappings, struct hs_mapped_range range);

// Takes the extent out of the ranges whose serial is at most this one.
void hs_mappings_cut(struct hs_mappings *mappings, struct hs_extent extent, uint64_t serial);

// Whether hs_mappings_protect would change anything.
bool hs_mappings_differ(const struct hs_mappings *mappings, struct hs_extent extent,
                        bool is_reserved);

// Adds those parts of the range that are recorded and were not yet in its state.
void hs_mappings_protect(struct hs_mappings *mappings, struct hs_mapped_range range);

// For a call that is in no record. It needs no lock.
static inline void hs_mappings_miss(struct hs_store *store) {
    hs_store_count(store, &store->losses.missed_mappings);
}

#endif
