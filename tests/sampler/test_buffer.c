// The sampler alone, driven as the hooks drive it.
#include "report/base/interval.h"
#include "sampler/buffer.h"
#include "sampler/format/tally.h"
#include "sampler/maths.h"
#include "tests/support/statistics.h"
#include "tests/support/support.h"

#include <stdlib.h>

enum { R = 16384, SEEDS = 200, BUFFER_BYTES = 5000 };

static struct hs_buffer seeded(uint64_t seed) {
    return (struct hs_buffer){.random = hs_random(&seed)};
}

// Returns how many blocks this one stands for.
static double allocate(struct hs_buffer *buffer, size_t bytes, uint64_t interval) {
    if (!hs_buffer_overflows(buffer, bytes)) return 0;
    hs_buffer_undo(buffer, bytes);
    hs_buffer_close(buffer);
    if (hs_buffer_is_spent(buffer, bytes)) {
        buffer->true_end = hs_buffer_top(buffer) + BUFFER_BYTES;
        if (buffer->interval != interval) hs_buffer_draw(buffer, interval);
    }
    double count = hs_buffer_take(buffer, bytes);
    if (count) hs_buffer_draw(buffer, interval);
    hs_buffer_open(buffer);
    return count;
}

static void allocate_into(struct hs_tally *sum, struct hs_buffer *buffer, size_t bytes,
                          uint64_t interval) {
    double count = allocate(buffer, bytes, interval);
    if (count) hs_tally_add(sum, hs_tally_of(bytes, count));
}

static const size_t sizes[] = {16, 100, 1024, R / 4, R - 1, R, R + 1, 3 * R, 10 * R, 100 * R};

START_TEST(estimates_and_their_variance_are_unbiased_at_every_size) {
    size_t size = sizes[_i], blocks = 200 * (size < R ? R / size : 1);
    struct hs_tally sum = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct hs_buffer buffer = seeded(seed);
        for (size_t i = 0; i < blocks; i++) allocate_into(&sum, &buffer, size, R);
        ck_assert_uint_eq(hs_buffer_top(&buffer), blocks * size);
    }
    double all = (double)blocks * SEEDS, variance = variance_of_blocks(all, (double)size, R);
    assert_near(sum.bytes, all * (double)size, variance);
    // Each sum is the number of samples times a constant, so they share one relative error. The
    // variance is rounded up, by 256 a sample at most.
    double relative_variance = variance / pow(all * (double)size, 2);
    assert_near(sum.count, all, relative_variance * all * all);
    ck_assert_double_eq_tol(sum.variance, variance,
                            MOST_STANDARD_ERRORS * sqrt(relative_variance) * variance +
                                256 * sum.samples + 1);
}
END_TEST

// Blocks of 16 bytes to 2 KiB, so that the count is noisier than the bytes.
START_TEST(intervals_of_block_counts_hold) {
    enum { RUNS = 2000 };
    int blocks = _i ? 2000 : 200, covered = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        struct hs_buffer buffer = seeded(seed);
        struct hs_tally sum = {0};
        for (int i = 0; i < blocks; i++)
            allocate_into(&sum, &buffer, 16 + (size_t)i * 37 % 2048, R);
        struct interval interval =
            interval_of(sum.count, sum.count_variance, missed_count(&sum, 0, false));
        covered += interval.low <= blocks && blocks <= interval.high;
    }
    ck_assert_int_ge(covered, RUNS * 93 / 100);
    if (_i) ck_assert_int_le(covered, RUNS * 99 / 100);
}
END_TEST

// Weighting by the interval, or by the bytes since the last sample, fails this.
START_TEST(small_blocks_between_large_ones_get_their_own_bytes) {
    enum { LARGE = 256 << 10, SMALL = 16, INTERVAL = 512 << 10, PAIRS = 100000 };
    struct hs_tally large = {0}, small = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct hs_buffer buffer = seeded(seed);
        for (int i = 0; i < PAIRS; i++) {
            allocate_into(&large, &buffer, LARGE, INTERVAL);
            allocate_into(&small, &buffer, SMALL, INTERVAL);
        }
    }
    double all = (double)PAIRS * SEEDS;
    assert_near(large.bytes, all * LARGE, variance_of_blocks(all, LARGE, INTERVAL));
    assert_near(small.bytes, all * SMALL, variance_of_blocks(all, SMALL, INTERVAL));
}
END_TEST

START_TEST(the_first_gap_is_like_any_other) {
    enum { THREADS = 1000000, SIZE = 200 };
    struct hs_tally sum = {0};
    for (uint64_t seed = 0; seed < THREADS; seed++) {
        struct hs_buffer buffer = seeded(seed);
        allocate_into(&sum, &buffer, SIZE, R);
    }
    assert_near(sum.bytes, (double)THREADS * SIZE, variance_of_blocks(THREADS, SIZE, R));
}
END_TEST

// At an interval of two bytes, an error of one in the gap would be an error of a third.
START_TEST(gaps_are_rounded_without_bias) {
    enum { BLOCKS = 1000000 };
    struct hs_tally sum = {0};
    struct hs_buffer buffer = seeded(1);
    for (int i = 0; i < BLOCKS; i++) allocate_into(&sum, &buffer, 1, 2);
    assert_near(sum.count, BLOCKS, variance_of_blocks(BLOCKS, 1, 2));
}
END_TEST

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double anderson_darling(const double *sorted, int n, double mean) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += (2.0 * i + 1) * (log(-expm1(-sorted[i] / mean)) - sorted[n - 1 - i] / mean);
    return -n - sum / n;
}

// Gaps are measured in one-byte blocks, so they also cross several buffers.
START_TEST(gaps_are_exponential_and_independent) {
    enum { GAPS = 10000 };
    static double gaps[GAPS];
    struct hs_buffer buffer = seeded((uint64_t)_i);
    double products = 0;
    for (int i = 0; i < GAPS; i++) {
        for (gaps[i] = 0.5; !allocate(&buffer, 1, R / 4);) gaps[i]++;
        if (i) products += (gaps[i] * 4 / R - 1) * (gaps[i - 1] * 4 / R - 1);
    }
    assert_near(products, 0, GAPS - 1);
    qsort(gaps, GAPS, sizeof *gaps, ascending);
    const double critical = 5.97; // one in a thousand, for a distribution that is fully given
    ck_assert_double_lt(anderson_darling(gaps, GAPS, R / 4.0), critical);
    ck_assert_double_gt(anderson_darling(gaps, GAPS, R / 4.0 * 1.1), critical);
}
END_TEST

START_TEST(exact_takes_every_block_and_off_takes_none) {
    struct hs_buffer exact = {0}, off = {0};
    for (size_t bytes = 0; bytes < 20000; bytes += bytes / 2 + 1) {
        ck_assert_double_eq(allocate(&exact, 0, HS_INTERVAL_EXACT), 1);
        ck_assert_double_eq(allocate(&exact, bytes, HS_INTERVAL_EXACT), 1);
        ck_assert_double_eq(allocate(&off, bytes, HS_INTERVAL_OFF), 0);
    }
    ck_assert_uint_eq(hs_buffer_top(&exact), hs_buffer_top(&off));
}
END_TEST

START_TEST(our_mathematics_agrees_with_libm) {
    uint64_t state = 1;
    for (int i = 0; i < 200000; i++) {
        double u = ldexp(hs_uniform(&state), -(i % 50)), x = 64 * u;
        if (fabs(hs_log(u) - log(u)) > 1e-9 * -log(u) ||
            fabs(hs_one_minus_exp(x) + expm1(-x)) > 1e-9 * -expm1(-x))
            ck_abort_msg("wrong at %a", u);
    }
    ck_assert_double_eq(hs_log(1), 0);
    ck_assert_double_eq(hs_one_minus_exp(0), 0);
    ck_assert_double_eq(hs_one_minus_exp(1e18), 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, estimates_and_their_variance_are_unbiased_at_every_size, 0,
                        sizeof sizes / sizeof *sizes);
    tcase_add_test(tests, small_blocks_between_large_ones_get_their_own_bytes);
    tcase_add_loop_test(tests, intervals_of_block_counts_hold, 0, 2);
    tcase_add_test(tests, the_first_gap_is_like_any_other);
    tcase_add_test(tests, gaps_are_rounded_without_bias);
    tcase_add_loop_test(tests, gaps_are_exponential_and_independent, 0, 3);
    tcase_add_test(tests, exact_takes_every_block_and_off_takes_none);
    tcase_add_test(tests, our_mathematics_agrees_with_libm);
}
