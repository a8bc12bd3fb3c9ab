// The patterns of a service, through the real sampler and recorder on a made-up clock.
#include "report/leaks/leaks.h"
#include "report/model/merge.h"
#include "sampler/buffer.h"
#include "tests/hosts/leaks_patterns.h"
#include "tests/sampler/recording.h"
#include "tests/support/support.h"

#include <math.h>
#include <unistd.h>

enum { RUNS = 50, INTERVAL_BYTES = 32 << 10, SCATTERED_CALLERS = 60, FIRST_SITE = 0x10000 };

static struct hs_recorder recorder;
static struct hs_buffer buffer;
static struct service service;
static uint64_t now_ns, tick_ns, blocks, interval_bytes;

// Only a sampled block has an address.
static void *take(enum use_pattern pattern, size_t bytes) {
    recorder.store.header->allocated_bytes = recorder.allocated_bytes += bytes;
    double count = hs_buffer_take(&buffer, bytes);
    hs_buffer_close(&buffer);
    if (count == 0) return NULL;
    uintptr_t caller = pattern == PATTERN_scattered ? between(&service, 0, SCATTERED_CALLERS) : 0;
    uintptr_t frames[] = {0x100 + caller, FIRST_SITE + pattern};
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

static void give(void *block) {
    if (block) free_sample(&recorder, (uintptr_t)block, (struct hs_moment){now_ns, 0});
}

// Runs last from 4 seconds to over an hour. In the odd ones the interval swings, as under `auto`.
static void serve(unsigned seed, size_t details_bytes) {
    open_recorder(&recorder, 64 << 20);
    recorder.details.budget.left_bytes = recorder.details.sample_budget.left_bytes = details_bytes;
    buffer = (struct hs_buffer){.random = hs_hash(0, seed, 1)};
    hs_buffer_draw(&buffer, interval_bytes = INTERVAL_BYTES);
    now_ns = 0;
    tick_ns = (uint64_t)(1e6 * pow(1.15, seed % RUNS));
    service_open(&service, seed);
    for (size_t tick = 0; tick < TICKS; tick++) {
        now_ns += tick_ns;
        if (seed % 2) interval_bytes = INTERVAL_BYTES * (tick / 300 % 2 ? 3 : 1) / 2;
        service_tick(&service, tick);
    }
}

static struct leaks judge(size_t samples) {
    static struct model model;
    unlink("run.heap");
    recorder.storage.pattern = "run.heap";
    hs_recorder_want_file(&recorder);
    hs_recorder_maintain(&recorder, false);
    hs_recorder_abandon(&recorder);
    struct targets targets = {0};
    ck_assert(targets_add(&targets, "run.heap") &&
              model_load_detailed(&model, &targets, (directory_list){0}));
    return leaks_find(&model, &(struct leak_options){.samples = samples});
}

static size_t pattern_of(const struct model *model, uint32_t site) {
    struct walk walk = walk_from(model, model->sites.items[site].node);
    return model->frames.items[walk.frame].address - FIRST_SITE;
}

// The resident size in these profiles is the test's own, so what has no stack is no pattern.
static size_t suspect_pattern(const struct leaks *leaks, size_t i) {
    const struct suspect *suspect = &leaks->suspects.items[i];
    return suspect->stacks.count ? pattern_of(leaks->model, suspect->stacks.items[0].site)
                                 : PATTERN_COUNT;
}

struct findings {
    double bytes_per_tick[PATTERN_COUNT], low[PATTERN_COUNT], high[PATTERN_COUNT];
    double samples[PATTERN_COUNT];
    bool accuses_healthy;
};

static struct findings findings_of(const struct leaks *leaks) {
    struct findings found = {0};
    double seconds = (double)tick_ns / 1e9;
    for (uint32_t i = 0; i < leaks->model->sites.count; i++)
        found.samples[pattern_of(leaks->model, i)] +=
            leaks->model->sites.items[i].sums.views[VIEW_LIVE].samples;
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct growth *growth = &leaks->suspects.items[i].growth;
        size_t pattern = suspect_pattern(leaks, i);
        if (growth->verdict != VERDICT_GROWING || pattern == PATTERN_COUNT) continue;
        found.bytes_per_tick[pattern] += growth->bytes_per_second * seconds;
        found.low[pattern] += growth->rate.low * seconds;
        found.high[pattern] += growth->rate.high * seconds;
        found.accuses_healthy |= pattern >= LEAK_COUNT;
    }
    return found;
}

// Fifty runs alone leave the share of close rates uncertain by a point or two, so there are more.
START_TEST(leaks_are_found_and_the_healthy_are_spared) {
    int leaks = 0, named = 0, close = 0, covered = 0, accusing_runs = 0, runs = 10 * RUNS;
    for (int seed = 0; seed < runs; seed++) {
        serve((unsigned)seed, 64 << 20);
        struct leaks report = judge(0);
        struct findings found = findings_of(&report);
        accusing_runs += found.accuses_healthy;
        for (size_t i = 0; i < LEAK_COUNT; i++) {
            if (found.samples[i] < 20 && i != PATTERN_vector) continue;
            double truth = leak_bytes_per_tick[i];
            leaks++;
            named += found.bytes_per_tick[i] > 0;
            close += fabs(found.bytes_per_tick[i] / truth - 1) <= 0.25;
            covered += found.low[i] <= truth && truth <= found.high[i];
        }
    }
    printf("%d runs, %d leaks: %d named, %d within 25%%, %d in their intervals; %d runs accuse\n",
           runs, leaks, named, close, covered, accusing_runs);
    fflush(stdout);
    ck_assert_int_ge(leaks, 6 * runs);
    ck_assert_double_ge(close, 0.95 * leaks);
    ck_assert_double_ge(covered, 0.9 * named);
    ck_assert_double_le(accusing_runs, 0.02 * runs);
}
END_TEST

START_TEST(old_samples_keep_every_span_and_cover_the_run) {
    enum { KEPT = 32 };
    serve((unsigned)_i, 64 << 20);
    struct leaks leaks = judge(KEPT);
    uint64_t all_bytes = leaks.model->allocated_bytes, span_bytes = 0, position = 0;
    ck_assert_uint_eq(leaks.samples.count, KEPT);
    for (size_t i = 0; i < KEPT; i++) {
        const struct old_sample *old = &leaks.samples.items[i];
        span_bytes += old->span_bytes;
        ck_assert_uint_eq(span_bytes, i + 1 < KEPT ? old->sample->position : all_bytes);
        ck_assert_uint_le(old->sample->position - position, 4 * all_bytes / KEPT);
        position = old->sample->position;
    }
    ck_assert_uint_le(all_bytes - position, 4 * all_bytes / KEPT);
}
END_TEST

START_TEST(a_site_with_no_room_for_details_is_not_cleared) {
    serve(0, 8 << 10);
    ck_assert(recorder.store.header->notices & HS_NOTICE_NO_DETAILS);
    struct leaks leaks = judge(0);
    ck_assert(!findings_of(&leaks).accuses_healthy);
    bool is_listed = false;
    for (size_t i = 0; i < leaks.suspects.count; i++)
        is_listed |= suspect_pattern(&leaks, i) == PATTERN_late;
    ck_assert(is_listed);
    assert_contains(leaks.notices.items[leaks.notices.count - 1], "a leak may be missed");
}
END_TEST

START_TEST(cleaning_up_at_exit_hides_no_growth) {
    serve(0, 64 << 20);
    for (uint64_t i = 1; i <= blocks; i++)
        free_sample(&recorder, i * 16, (struct hs_moment){now_ns, 0});
    recorder.store.header->end = HS_END_EXIT;
    struct leaks leaks = judge(0);
    struct findings found = findings_of(&leaks);
    ck_assert(!found.accuses_healthy);
    ck_assert_double_eq_tol(found.bytes_per_tick[PATTERN_steady], 1024, 256);
    ck_assert(leaks.suspects.items[0].growth.is_freed_at_exit);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, leaks_are_found_and_the_healthy_are_spared);
    tcase_add_loop_test(tests, old_samples_keep_every_span_and_cover_the_run, 0, 4);
    tcase_add_test(tests, a_site_with_no_room_for_details_is_not_cleared);
    tcase_add_test(tests, cleaning_up_at_exit_hides_no_growth);
}
