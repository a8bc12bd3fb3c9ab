// The peak and the intervals of programs that are hard on a sampler, against their known truth.
#include "sampler/format/layout.h"
#include "tests/support/profiling.h"
#include "tests/support/statistics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB 0x1p20

enum { RUNS = 20, INTERVAL = 96 << 10 };

static json_t *run(const char *settings, int seed, const char *mode) {
    shell_ok("rm -f p.heap; %s HEAPSIEVE_SEED=%d HEAPSIEVE_OUTPUT=p.heap LD_PRELOAD=$LIBRARY "
             "$HOSTS/peaks %s",
             settings, seed, mode);
    return report_of("p.heap");
}

static bool holds(json_t *view, const char *unit, double truth) {
    return number_at(view, formatted("%s_low", unit)) <= truth &&
           truth <= number_at(view, formatted("%s_high", unit));
}

static json_t *site_of(json_t *report, const char *function) {
    size_t i;
    json_t *site;
    json_array_foreach(value_at(report, "sites"), i,
                       site) if (site_has(site, function)) return site;
    return NULL;
}

static void assert_covers(int hits, int runs) {
    ck_assert_double_ge(hits, 0.95 * runs - MOST_STANDARD_ERRORS * sqrt(0.95 * 0.05 * runs));
}

// As the first release wrote it.
static json_t *without_split_peak(void) {
    struct hs_header header;
    FILE *file = fopen("p.heap", "r+");
    ck_assert(file && fread(&header, sizeof header, 1, file));
    header.split_peak_bytes = header.near_peak_bytes = header.rival_bytes = 0;
    rewind(file);
    ck_assert(fwrite(&header, sizeof header, 1, file) && !fclose(file));
    return report_of("p.heap");
}

static const char *const shapes[] = {"steady", "sawtooth", "spike"};

// The plain maximum of the first is over three deviations too high.
START_TEST(the_peak_has_no_bias) {
    double sum = 0, old_sum = 0, variance = variance_of_blocks(10 * MIB / 1024, 1024, INTERVAL);
    int hits = 0, old_hits = 0;
    for (int seed = 0; seed < RUNS; seed++) {
        json_t *report = run("HEAPSIEVE_INTERVAL=96K", seed, shapes[_i]),
               *old = without_split_peak();
        sum += number_at(report, "totals.peak_bytes");
        old_sum += number_at(old, "totals.peak_bytes");
        hits += holds(value_at(report, "totals.peak"), "bytes", 10 * MIB);
        old_hits += holds(value_at(old, "totals.peak"), "bytes", 10 * MIB);
        ck_assert_double_ge(number_at(report, "totals.peak_bytes"),
                            number_at(report, "totals.live_bytes"));
        assert_near(sum_under(report, NULL, "peak.bytes"), number_at(report, "totals.peak_bytes"),
                    1);
    }
    assert_near(sum / RUNS, 10 * MIB, variance / RUNS);
    assert_covers(hits, RUNS);
    assert_covers(old_hits, RUNS);
    ck_assert_double_le(fabs(old_sum / RUNS - 10 * MIB), 2 * sqrt(variance));
}
END_TEST

// Each realloc counts as the whole buffer, which comes to terabytes a second.
START_TEST(a_growing_buffer_does_not_hide_the_heap) {
    json_t *report = run("", 1, "appending");
    assert_near(number_at(report, "totals.peak_bytes"), 16 * MIB, 16 * MIB * (512 << 10));
    ck_assert_double_le(number_at(report, "totals.peak.bytes_high"), 32 * MIB);
}
END_TEST

START_TEST(a_small_leak_beside_churn_lies_in_its_interval) {
    int hits = 0, runs = 0;
    for (int seed = 0; seed < 2 * RUNS; seed++) {
        json_t *report = run(_i ? "HEAPSIEVE_MAX_RATE=8000" : "", seed, "beside_churn"),
               *site = site_of(report, "small_leak");
        hits += site && holds(value_at(site, "live"), "bytes", 1920000) &&
                holds(value_at(site, "live"), "count", 20000);
        runs += site != NULL;
    }
    ck_assert_int_ge(runs, _i ? 1 : RUNS);
    assert_covers(hits, runs);
}
END_TEST

// Sampling cannot tell which of the two was higher, so either may have held all of the peak, or
// none.
START_TEST(a_site_allows_for_a_rival_peak) {
    int hits = 0, named = 0;
    for (int seed = 0; seed < RUNS; seed++) {
        json_t *report = run("HEAPSIEVE_INTERVAL=96K", seed, "twins");
        hits += holds(value_at(site_of(report, "first_twin"), "peak"), "bytes", 10 * MIB) &&
                holds(value_at(site_of(report, "second_twin"), "peak"), "bytes", 0);
        const char *text = shell_ok("$HEAPSIEVE report p.heap");
        named += strstr(text, "first_twin") && strstr(text, "second_twin");
    }
    assert_covers(named, RUNS);
    assert_covers(hits, RUNS);
}
END_TEST

START_TEST(a_clear_peak_has_no_rival) {
    json_t *report = run("HEAPSIEVE_INTERVAL=96K", 1, "unequal_twins");
    ck_assert_double_gt(number_at(site_of(report, "first_twin"), "peak.bytes_low"), 5 * MIB);
    ck_assert_double_lt(number_at(site_of(report, "second_twin"), "peak.bytes_high"), 4 * INTERVAL);
    assert_lacks(shell_ok("$HEAPSIEVE report p.heap"), "another moment");
}
END_TEST

START_TEST(a_count_allows_for_small_blocks_that_no_sample_hit) {
    int hits = 0;
    for (int seed = 0; seed < RUNS; seed++)
        hits += holds(value_at(run("HEAPSIEVE_INTERVAL=96K", seed, "few_large"), "totals.live"),
                      "count", 1010);
    assert_covers(hits, RUNS);
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, the_peak_has_no_bias, 3, shapes[_i]);
    tcase_add_test(tests, a_growing_buffer_does_not_hide_the_heap);
    tcase_add_loop_test(tests, a_small_leak_beside_churn_lies_in_its_interval, 0, 2);
    tcase_add_test(tests, a_site_allows_for_a_rival_peak);
    tcase_add_test(tests, a_clear_peak_has_no_rival);
    tcase_add_test(tests, a_count_allows_for_small_blocks_that_no_sample_hit);
}
