// Made-up blocks on a made-up clock, through the real sampler and recorder, and then `leaks`.
#ifndef HEAPSIEVE_TESTS_LEAKS_SIMULATION_H
#define HEAPSIEVE_TESTS_LEAKS_SIMULATION_H

#include "report/leaks/leaks.h"
#include "report/model/merge.h"
#include "sampler/buffer.h"
#include "tests/sampler/recording.h"
#include "tests/support/support.h"

#include <unistd.h>

enum { FIRST_LINE = 0x10000 };

static struct hs_recorder recorder;
static struct hs_buffer buffer;
static uint64_t now_ns, blocks, interval_bytes;

static void simulation_start(unsigned seed, uint64_t interval) {
    open_recorder(&recorder, 64 << 20);
    buffer = (struct hs_buffer){.random = hs_hash(0, seed, 1)};
    hs_buffer_draw(&buffer, interval_bytes = interval);
    now_ns = 0;
}

// Only a sampled block has an address.
static void *allocate_at(uintptr_t line, uintptr_t caller, size_t bytes) {
    recorder.store.header->allocated_bytes = recorder.allocated_bytes += bytes;
    double count = hs_buffer_take(&buffer, bytes);
    hs_buffer_close(&buffer);
    if (count == 0) return NULL;
    uintptr_t frames[] = {0x100 + caller, FIRST_LINE + line};
    struct hs_stack stack = {.frames = frames, .depth = 2};
    blocks++;
    make_room(&recorder);
    struct hs_sample sample = {.address = blocks * 16,
                               .size_bytes = bytes,
                               .count = count,
                               .interval = buffer.interval,
                               .born = {now_ns, (uint32_t)blocks},
                               .site = hs_sites_find(&recorder.sites, &stack, 0)};
    hs_recorder_advance(&recorder, now_ns);
    hs_recorder_add(&recorder, &sample);
    hs_buffer_draw(&buffer, interval_bytes);
    return (void *)sample.address; // NOLINT(performance-no-int-to-ptr)
}

static inline void give(void *block) {
    if (block) free_sample(&recorder, (uintptr_t)block, (struct hs_moment){now_ns, 0});
}

// The result lasts until the next. The resident size that was recorded is the test's own, so it
// goes.
static struct leaks judge(size_t samples) {
    static struct model model;
    static struct leaks leaks;
    if (leaks.model) leaks_free(&leaks), model_free(&model);
    unlink("run.heap");
    recorder.store.header->resident_bytes = 0;
    recorder.storage.pattern = "run.heap";
    hs_recorder_want_file(&recorder);
    hs_recorder_maintain(&recorder, false);
    hs_recorder_abandon(&recorder);
    struct targets targets = {0};
    ck_assert(targets_add(&targets, "run.heap") &&
              model_load_detailed(&model, &targets, (directory_list){0}));
    targets_free(&targets);
    return leaks = leaks_find(&model, &(struct leak_options){.samples = samples});
}

static size_t line_of(const struct model *model, uint32_t site) {
    struct walk walk = walk_from(model, model->sites.items[site].node);
    return model->frames.items[walk.frame].address - FIRST_LINE;
}

// That of its largest stack.
static size_t suspect_line(const struct leaks *leaks, size_t i) {
    return line_of(leaks->model, leaks->suspects.items[i].stacks.items[0].site);
}

#endif
