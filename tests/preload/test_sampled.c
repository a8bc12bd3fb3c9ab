// Sampled profiles of real processes agree with the truth, within what theory allows.
#include "tests/support/profiling.h"
#include "tests/support/statistics.h"

#include <string.h>

enum { R = 16384 };

// The sum of one run for each seed.
static json_t *over_seeds(int seeds, int interval, const char *command) {
    shell_ok("mkdir profiles && for seed in $(seq %d); do HEAPSIEVE_OUTPUT=profiles "
             "HEAPSIEVE_SEED=$seed "
             "HEAPSIEVE_INTERVAL=%d LD_PRELOAD=$LIBRARY %s || exit; done",
             seeds, interval, command);
    return report_of("profiles");
}

static void assert_site(json_t *report, const char *site, double blocks, double kept, double size,
                        double interval) {
    assert_near(sum_under(report, site, "total.bytes"), blocks * size,
                variance_of_blocks(blocks, size, interval));
    assert_near(sum_under(report, site, "live.bytes"), kept * size,
                variance_of_blocks(kept, size, interval));
}

static const struct {
    int interval, pairs, first, second;
} patterns[] = {{R, 200000, 16, 100},
                {R, 5000, 1024, R / 2},
                {R, 1000, R - 1, R + 1},
                {R, 200, R, 100 * R},
                {512 << 10, 20000, 256 << 10, 16}};

START_TEST(means_over_seeds_agree_with_the_truth) {
    enum { SEEDS = 40 };
    int interval = patterns[_i].interval, first = patterns[_i].first, second = patterns[_i].second;
    json_t *report =
        over_seeds(SEEDS, interval,
                   formatted("$HOSTS/known alternate %d %d %d", patterns[_i].pairs, first, second));
    double blocks = (double)SEEDS * patterns[_i].pairs;
    assert_site(report, "first_size", blocks, blocks / 10, first, interval);
    assert_site(report, "second_size", blocks, blocks / 10, second, interval);
    ck_assert_double_eq(number_at(report, "totals.allocated_bytes"), blocks * (first + second));
}
END_TEST

START_TEST(thousands_of_short_threads_are_sampled_fairly) {
    enum { SEEDS = 10, THREADS = 2000, BLOCKS = 10 };
    json_t *report =
        over_seeds(SEEDS, R, formatted("$HOSTS/known threads %d 4 %d", THREADS, BLOCKS));
    assert_site(report, "in_thread", SEEDS * THREADS * BLOCKS, SEEDS * THREADS, 200, R);
}
END_TEST

START_TEST(operators_count_once_on_the_fast_path) {
    enum { BLOCKS = 3 * 20000 + 1 };
    json_t *report =
        profile_of(_i, "HEAPSIEVE_INTERVAL=16K HEAPSIEVE_SEED=1", "$HOSTS/every_operator 20000");
    const char *kinds[] = {"plain", "nothrow", "aligned", "both"};
    for (int i = 0; i < 8; i++) {
        const char *site = formatted("new_%s_%s", kinds[i / 2], i % 2 ? "array" : "object");
        assert_near(sum_under(report, site, "total.bytes"), BLOCKS * 640.0,
                    variance_of_blocks(BLOCKS, 640, R));
        ck_assert_double_le(sum_under(report, site, "live.count"), ceil(1 / -expm1(-640.0 / R)));
    }
    ck_assert_str_eq(notices_of(report), "");
}
END_TEST

static const char *const counted[] = {"$HOSTS/known idle", "$HOSTS/known threads 100 4 7",
                                      "$HOSTS/every_operator 100"};

START_TEST(allocated_bytes_are_counted_not_estimated) {
    double truth = sum_under(profile_of(0, EXACT, counted[_i]), NULL, "total.bytes");
    ck_assert_double_gt(truth, 1000);
    ck_assert_double_eq(
        number_at(profile_of(0, "HEAPSIEVE_INTERVAL=1G", counted[_i]), "totals.allocated_bytes"),
        truth);
}
END_TEST

static char *sites_with_seed(int seed) {
    const char *settings = formatted("HEAPSIEVE_INTERVAL=16K HEAPSIEVE_SEED=%d", seed);
    json_t *report = profile_of(0, settings, "$HOSTS/known alternate 100000 50 700");
    return formatted("%f %f", sum_under(report, "first_size", "total.bytes"),
                     sum_under(report, "second_size", "live.bytes"));
}

START_TEST(a_seed_makes_a_run_repeat) {
    char *first = sites_with_seed(1);
    ck_assert_str_eq(sites_with_seed(1), first);
    ck_assert_str_ne(sites_with_seed(2), first);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, means_over_seeds_agree_with_the_truth, 0,
                        sizeof patterns / sizeof *patterns);
    tcase_add_test(tests, thousands_of_short_threads_are_sampled_fairly);
    add_allocator_rows(tests, operators_count_once_on_the_fast_path);
    tcase_add_loop_test(tests, allocated_bytes_are_counted_not_estimated, 0,
                        sizeof counted / sizeof *counted);
    tcase_add_test(tests, a_seed_makes_a_run_repeat);
}
