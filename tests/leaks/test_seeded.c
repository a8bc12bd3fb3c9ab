// The patterns of a service, through the real sampler and recorder on a made-up clock.
#include "tests/hosts/leaks_patterns.h"
#include "tests/leaks/simulation.h"

#include <math.h>

enum { RUNS = 50, INTERVAL_BYTES = 32 << 10, SCATTERED_CALLERS = 60 };

static struct service service;
static uint64_t tick_ns;

static void *take(enum use_pattern pattern, size_t bytes) {
    uintptr_t caller = pattern == PATTERN_scattered ? between(&service, 0, SCATTERED_CALLERS) : 0;
    return allocate_at(pattern, caller, bytes);
}

// Runs last from 4 seconds to over an hour. In the odd ones the interval swings, as under `auto`.
static void serve(unsigned seed, size_t details_bytes) {
    simulation_start(seed, INTERVAL_BYTES);
    recorder.details.budget.left_bytes = recorder.details.sample_budget.left_bytes = details_bytes;
    tick_ns = (uint64_t)(1e6 * pow(1.15, seed % RUNS));
    service_open(&service, seed);
    for (size_t tick = 0; tick < TICKS; tick++) {
        now_ns += tick_ns;
        if (seed % 2) interval_bytes = INTERVAL_BYTES * (tick / 300 % 2 ? 3 : 1) / 2;
        service_tick(&service, tick);
    }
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
        found.samples[line_of(leaks->model, i)] +=
            leaks->model->sites.items[i].sums.views[VIEW_LIVE].samples;
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct growth *growth = &leaks->suspects.items[i].growth;
        size_t pattern = suspect_line(leaks, i);
        if (growth->verdict != VERDICT_GROWING) continue;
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
        is_listed |= suspect_line(&leaks, i) == PATTERN_late;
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
