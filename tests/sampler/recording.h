// A ledger with made-up stacks and addresses, for tests of the sampler without interposition.
#ifndef HEAPSIEVE_TESTS_SAMPLER_RECORDING_H
#define HEAPSIEVE_TESTS_SAMPLER_RECORDING_H

#include "sampler/record/access.h"

#include <stdlib.h>

static inline bool find_no_code(uintptr_t address, struct hs_code *code) {
    (void)address, (void)code;
    return false;
}

static inline void open_books(struct hs_ledger *ledger, uint64_t max_size_bytes) {
    static struct hs_settings settings;
    hs_settings_init(&settings);
    settings.max_size_bytes = max_size_bytes;
    hs_ledger_abandon(ledger);
    if (!hs_ledger_open(ledger, &settings, find_no_code)) abort();
    ledger->started_ns = 0; // the tests have a clock of their own
}

// A site's stack is its number, under a frame that all sites share.
static inline struct hs_stack stack_of(uintptr_t site, uintptr_t frames[2]) {
    frames[0] = 0x100;
    frames[1] = 0x10000 + site;
    return (struct hs_stack){.frames = frames,
                             .depth = 2,
                             .hash =
                                 hs_stack_hash_step(hs_stack_hash_step(0, frames[0]), frames[1])};
}

// Each change needs the room that taking the lock makes.
static inline void make_room(struct hs_ledger *ledger) {
    if (ledger->store.due_ns) return;
    if (!hs_ledger_lock(ledger, 0, HS_PATIENT_NS)) abort();
    hs_ledger_unlock(ledger);
}

static inline void add_sample(struct hs_ledger *ledger, uintptr_t site, struct hs_sample sample) {
    uintptr_t frames[2];
    struct hs_stack stack = stack_of(site, frames);
    make_room(ledger);
    sample.site = hs_sites_find(&ledger->sites, &stack, 0);
    hs_ledger_advance(ledger, sample.born.now_ns);
    hs_ledger_add(ledger, &sample);
}

static inline void free_sample(struct hs_ledger *ledger, uintptr_t address,
                               struct hs_moment freed) {
    make_room(ledger);
    uint32_t number = hs_live_unindex(&ledger->live, address);
    if (number) hs_ledger_settle(ledger, number, freed);
}

static inline const struct hs_site *site_record(struct hs_ledger *ledger, uintptr_t site) {
    uintptr_t frames[2];
    struct hs_stack stack = stack_of(site, frames);
    make_room(ledger);
    hs_ref ref = hs_sites_find(&ledger->sites, &stack, 0);
    return hs_store_at(&ledger->store, ref);
}

static inline struct hs_tally share_of_peak(struct hs_ledger *ledger, uintptr_t site) {
    const struct hs_site *record = site_record(ledger, site);
    return record->peak_generation >= ledger->store.header->peak_generation ? record->at_peak
                                                                            : record->live;
}

#endif
