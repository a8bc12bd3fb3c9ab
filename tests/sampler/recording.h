// A recorder with made-up stacks and addresses, for tests of the sampler without interposition.
#ifndef HEAPSIEVE_TESTS_SAMPLER_RECORDING_H
#define HEAPSIEVE_TESTS_SAMPLER_RECORDING_H

#include "sampler/record/access.h"

#include <stdlib.h>

static inline bool find_no_code(uintptr_t address, struct hs_code *code) {
    (void)address, (void)code;
    return false;
}

static inline void open_recorder(struct hs_recorder *recorder, uint64_t max_size_bytes) {
    static struct hs_settings settings;
    hs_settings_init(&settings);
    settings.max_size_bytes = max_size_bytes;
    hs_recorder_abandon(recorder);
    if (!hs_recorder_open(recorder, &settings, find_no_code)) abort();
    recorder->started_ns = 0; // the tests have a clock of their own
}

// A site's stack is its number, under a frame that all sites share.
static inline struct hs_stack stack_of(uintptr_t site, uintptr_t frames[2]) {
    frames[0] = 0x100;
    frames[1] = 0x10000 + site;
    return (struct hs_stack){.frames = frames, .depth = 2};
}

// Each change needs the room that taking the lock makes.
static inline void make_room(struct hs_recorder *recorder) {
    if (recorder->store.due_ns) return;
    if (!hs_recorder_lock(recorder, 0, HS_LONG_TIMEOUT_NS)) abort();
    hs_recorder_unlock(recorder);
}

static inline void add_sample(struct hs_recorder *recorder, uintptr_t site,
                              struct hs_sample sample) {
    uintptr_t frames[2];
    struct hs_stack stack = stack_of(site, frames);
    make_room(recorder);
    sample.site = hs_sites_find(&recorder->sites, &stack, 0);
    hs_recorder_advance(recorder, sample.born.now_ns);
    hs_recorder_add(recorder, &sample);
}

static inline void free_sample(struct hs_recorder *recorder, uintptr_t address,
                               struct hs_moment freed) {
    make_room(recorder);
    uint32_t number = hs_live_unindex(&recorder->live, address);
    if (number) hs_recorder_free(recorder, number, freed);
}

static inline const struct hs_site *site_record(struct hs_recorder *recorder, uintptr_t site) {
    uintptr_t frames[2];
    struct hs_stack stack = stack_of(site, frames);
    make_room(recorder);
    hs_ref ref = hs_sites_find(&recorder->sites, &stack, 0);
    return hs_store_at(&recorder->store, ref);
}

static inline struct hs_tally share_of_peak(struct hs_recorder *recorder, uintptr_t site) {
    const struct hs_site *record = site_record(recorder, site);
    return record->peak_generation >= recorder->store.header->peak_generation ? record->at_peak
                                                                              : record->live;
}

#endif
