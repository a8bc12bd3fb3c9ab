// Keeps one process's profile: every sample and every free of one passes through here.
//
// Invariant: a site's `live` is the sum of its samples in the live set, and the header's live_bytes
// the sum over the sites. One lock guards it all, and access.h takes it. Stacks are walked and
// hashed outside it.
#ifndef HEAPSIEVE_SAMPLER_RECORD_RECORDER_H
#define HEAPSIEVE_SAMPLER_RECORD_RECORDER_H

#include "sampler/format/tally.h"
#include "sampler/record/attachments.h"
#include "sampler/record/backlog.h"
#include "sampler/record/details.h"
#include "sampler/record/mappings.h"
#include "sampler/record/sites.h"
#include "sampler/record/storage.h"
#include "sampler/record/timeline.h"
#include "sampler/split.h"

struct hs_recorder {
    struct hs_store store;
    struct hs_tally live_sum;
    double peak_bytes; // the plain maximum; may be read without the lock
    struct hs_split split;
    uint64_t peak_generation;
    uint64_t started_ns;
    uint64_t now_ns;          // of the latest event, since the start; it never goes back
    uint64_t allocated_bytes; // may be read without the lock
    size_t live_limit;
    struct hs_budget live_budget; // what that limit allows for, which `exact` has no use for
    size_t exact_samples;         // live at hs_exact_sites; they come on top of that limit
    uint64_t random;
    struct hs_live live;
    struct hs_sites sites;
    struct hs_details details;
    struct hs_timeline_state timeline;
    struct hs_table thread_names;
    struct hs_attachments attachments;
    struct hs_mappings mappings;
    bool needs_storage; // though not before the lock is released
    struct hs_backlog backlog;
    struct hs_storage storage;
};

// A moment in one thread's life.
struct hs_moment {
    uint64_t now_ns;
    uint32_t stamp; // a hash of the thread and of the bytes that it has allocated
};

struct hs_sample {
    uintptr_t address;
    uint64_t size_bytes;
    double count;
    uint64_t interval;
    struct hs_moment born;
    hs_ref site;
};

// Starts an empty profile in a recorder that is all zero, or that hs_recorder_abandon has emptied.
bool hs_recorder_open(struct hs_recorder *recorder, const struct hs_settings *settings,
                      hs_find_code *find_code);

// For a forked child: lets go of the parent's profile, whatever state the fork caught them in.
void hs_recorder_abandon(struct hs_recorder *recorder);

// These need no lock.
static inline void hs_recorder_drop_sample(struct hs_recorder *recorder) {
    hs_store_count(&recorder->store, &recorder->store.losses.dropped_samples);
}

static inline void hs_recorder_miss_free(struct hs_recorder *recorder) {
    hs_store_count(&recorder->store, &recorder->store.losses.missed_frees);
}

// Makes sure that the next holder of the lock has room to touch any number of sites.
void hs_recorder_expect_many_sites(struct hs_recorder *recorder);

// While this holds, adding whole numbers to the sums neither rounds nor raises a flag.
static inline bool hs_recorder_sums_are_exact(const struct hs_recorder *recorder) {
    return HS_LOAD(recorder->allocated_bytes, RELAXED) < HS_EXACT_SUM_BYTES;
}

// The rest need the lock.

// Brings the profile's time up to a reading of the monotonic clock, before anything else changes.
void hs_recorder_advance(struct hs_recorder *recorder, uint64_t clock_ns);

static inline uint64_t hs_recorder_live_bytes(const struct hs_recorder *recorder) {
    return recorder->live_sum.bytes > 0 ? (uint64_t)(recorder->live_sum.bytes + 0.5) : 0;
}

// Tells that threads of this name, if any, have been sampled at this interval. Any of their sites
// may have been missed at it.
static inline void hs_recorder_use_interval(struct hs_recorder *recorder, hs_ref thread,
                                            uint64_t interval) {
    struct hs_thread *record = hs_store_at(&recorder->store, thread);
    if (thread && HS_LIKELY(record->max_interval_bytes >= interval)) return;
    if (thread) record->max_interval_bytes = interval;
    double *widest_bytes = &recorder->store.header->max_interval_bytes;
    *widest_bytes = HS_MAX(*widest_bytes, (double)(int64_t)interval);
}

// Closes an epoch now. A longer name is cut.
void hs_recorder_mark(struct hs_recorder *recorder, const char *name);

// The time must have been advanced to its birth.
void hs_recorder_add(struct hs_recorder *recorder, const struct hs_sample *sample);

// A free has two halves, since realloc may fail. hs_live_unindex comes first, before the allocator
// can hand the address to another thread. Then the sample is either freed or indexed again.
void hs_recorder_free(struct hs_recorder *recorder, uint32_t number, struct hs_moment freed);

// Makes the sums agree with the live set again, after the lock's holder jumped out of a change.
void hs_recorder_repair(struct hs_recorder *recorder);

// The record for threads of this name, or zero if there is no room for it.
hs_ref hs_recorder_thread(struct hs_recorder *recorder, const char name[HS_THREAD_NAME_BYTES]);

#endif
