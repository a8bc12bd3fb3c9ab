// What the profile says about sites beyond their sums: sizes, lifetimes, live bytes over time, and
// the live samples one by one.
//
// These have budgets of their own, so that they never displace a stack. When one runs out the
// sums stay right, and HS_NOTICE_NO_DETAILS is set. Callers hold the recorder's lock.
#ifndef HEAPSIEVE_SAMPLER_RECORD_DETAILS_H
#define HEAPSIEVE_SAMPLER_RECORD_DETAILS_H

#include "sampler/os/table.h"
#include "sampler/record/live.h"
#include "sampler/record/store.h"

struct hs_details {
    struct hs_store *store;
    struct hs_live *live;
    uint32_t highest_recorded; // no sample with a higher number has a record
    struct hs_budget budget;   // for size classes and histories
    struct hs_budget sample_budget;
    struct hs_table records; // by site and size class
    hs_ref spare_classes[HS_SIZE_CLASSES];
};

void hs_details_open(struct hs_details *details, struct hs_store *store, struct hs_live *live,
                     size_t budget_bytes, size_t sample_budget_bytes);

// These take a sample's number. The first is for one that is filled in, indexed, and in the
// header's totals.
void hs_details_allocated(struct hs_details *details, uint32_t number,
                          struct hs_live_sample *sample, uint64_t size_bytes, struct hs_tally tally,
                          double count);
void hs_details_reweighted(struct hs_details *details, uint32_t number, double count);
void hs_details_freed(struct hs_details *details, const struct hs_live_sample *sample,
                      struct hs_live_extra extra, double bytes, uint64_t lifetime_ns);
void hs_details_removed(struct hs_details *details, uint32_t number);
void hs_details_prefetch(const struct hs_details *details, uint32_t number);

// Whether a site that last changed then has passed a checkpoint of its history since.
static inline bool hs_history_is_due(uint64_t changed_ns, uint64_t now_ns) {
    return (changed_ns ^ now_ns) >> hs_history_shift(now_ns);
}

// Writes the site's live bytes at the checkpoints that it has passed, before they change. Returns
// false if its history finds no room.
bool hs_details_checkpoint(struct hs_details *details, hs_ref site, double live_bytes,
                           uint64_t changed_ns, uint64_t now_ns);

// Does hs_rivals_update for an hs_exact_site.
void hs_details_rival(struct hs_details *details, hs_ref site, uint64_t live_bytes);

#endif
