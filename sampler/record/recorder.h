// The books of one process: every sample and every free of one passes through here.
//
// Invariant: a site's `live` is the sum of its blocks in the live set, and the header's live_bytes
// the sum over the sites. One lock guards it all, and access.h takes it. Stacks are walked and
// hashed outside it.
#ifndef HEAPSIEVE_SAMPLER_RECORD_RECORDER_H
#define HEAPSIEVE_SAMPLER_RECORD_RECORDER_H

#include "sampler/format/tally.h"
#include "sampler/record/attachments.h"
#include "sampler/record/backlog.h"
#include "sampler/record/details.h"
#include "sampler/record/sites.h"
#include "sampler/record/storage.h"
#include "sampler/record/timeline.h"

struct hs_ledger {
    struct hs_store store;
    struct hs_tally live_sum;
    double peak_bytes;
    uint64_t peak_generation;
    uint64_t started_ns;
    uint64_t now_ns;          // of the latest event, since the start; it never goes back
    uint64_t allocated_bytes; // may be read without the lock
    size_t live_limit;
    uint64_t random;
    struct hs_live live;
    struct hs_sites sites;
    struct hs_details details;
    struct hs_timeline_state timeline;
    struct hs_table thread_names;
    struct hs_notes notes;
    bool wants_upkeep; // though not before the lock is released
    struct hs_backlog backlog;
    struct hs_upkeep upkeep;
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
    uint64_t interval; // the widest that its error bar should allow for
    struct hs_moment born;
    hs_ref site;
};

// Opens empty books in a ledger that is all zero, or that hs_ledger_abandon has emptied.
bool hs_ledger_open(struct hs_ledger *ledger, const struct hs_settings *settings,
                    hs_find_code *find_code);

// For a forked child: lets go of the parent's books, whatever state the fork caught them in.
void hs_ledger_abandon(struct hs_ledger *ledger);

// These need no lock.
void hs_ledger_drop_sample(struct hs_ledger *ledger);
void hs_ledger_miss_free(struct hs_ledger *ledger);

// Makes sure that the next holder of the lock has room to touch any number of sites.
void hs_ledger_expect_many_sites(struct hs_ledger *ledger);

// While this holds, adding whole numbers to the sums neither rounds nor raises a flag.
static inline bool hs_ledger_sums_are_exact(const struct hs_ledger *ledger) {
    return HS_LOAD(ledger->allocated_bytes, RELAXED) < HS_EXACT_SUM_BYTES;
}

// The rest need the lock.

// Brings the books' time up to a reading of the monotonic clock, before anything else changes.
void hs_ledger_advance(struct hs_ledger *ledger, uint64_t clock_ns);

static inline uint64_t hs_ledger_live_bytes(const struct hs_ledger *ledger) {
    return ledger->live_sum.bytes > 0 ? (uint64_t)(ledger->live_sum.bytes + 0.5) : 0;
}

// Closes an epoch now. A longer name is cut.
void hs_ledger_mark(struct hs_ledger *ledger, const char *name);

// The time must have been advanced to its birth.
void hs_ledger_add(struct hs_ledger *ledger, const struct hs_sample *sample);

// A free has two steps, since realloc may fail. hs_live_unindex comes first, before the allocator
// can hand the address to another thread. Then the block is either settled or indexed again.
void hs_ledger_settle(struct hs_ledger *ledger, uint32_t block, struct hs_moment freed);

// Makes the books agree with the live set again, after the lock's holder jumped out of a change.
void hs_ledger_repair(struct hs_ledger *ledger);

// The record for threads of this name, or zero if there is no room for it.
hs_ref hs_ledger_thread(struct hs_ledger *ledger, const char name[HS_THREAD_NAME_BYTES]);

#endif
