#include "tests/sampler/simulation.h"
#include "tests/support/statistics.h"
#include "tests/support/support.h"

enum { DEFAULT_RATE = 8000 };

static struct simulation process;
static const int rates[] = {1, 100, DEFAULT_RATE, 200000};

// Returns the samples taken.
static double churn(struct actor *thread, int blocks, size_t bytes, uint64_t gap_ns) {
    double samples = 0;
    for (int i = 0; i < blocks; i++) {
        process.now_ns += gap_ns;
        samples += allocate(&process, thread, 0, bytes, false);
    }
    return samples;
}

// What throttle.h promises for a climb from nothing to this rate, with room for chance.
static void assert_within_budget(double samples, double rate, double bytes_per_ns) {
    double climb = log(bytes_per_ns * HS_WINDOW_NS / HS_FINEST_INTERVAL_BYTES);
    double budget = rate * 1e-9 * ((double)process.now_ns + HS_WINDOW_NS * climb);
    ck_assert_double_le(samples, budget + MOST_STANDARD_ERRORS * sqrt(budget));
}

START_TEST(a_busy_thread_spends_its_budget_and_no_more) {
    double rate = rates[_i];
    start_simulation(&process, 1, rates[_i]);
    struct actor thread = start_thread(&process);
    int blocks = rate < DEFAULT_RATE ? 10000000 : 2000000;
    uint64_t gap_ns = rate > DEFAULT_RATE ? 200 : rate > 1 ? 1000 : 10000;
    double samples = churn(&thread, blocks, 8000, gap_ns);
    assert_within_budget(samples, rate, 8000.0 / (double)gap_ns);
    ck_assert_double_ge(samples, rate * (double)process.now_ns * 1e-9 / 2);
}
END_TEST

START_TEST(recycled_large_buffers_stay_within_the_budget) {
    start_simulation(&process, 2, DEFAULT_RATE);
    struct actor thread = start_thread(&process);
    size_t bytes = (size_t)64 << 10 << (3 * _i);
    assert_within_budget(churn(&thread, 500000, bytes, 2000), DEFAULT_RATE, (double)bytes / 2000);
}
END_TEST

START_TEST(short_threads_share_one_budget) {
    static const int lives[] = {1, 10, 1000};
    start_simulation(&process, 3, DEFAULT_RATE);
    double samples = 0;
    while (process.now_ns < HS_SECOND_NS) {
        struct actor thread = start_thread(&process);
        samples += churn(&thread, lives[_i], 16000, 2000);
        publish(&process, &thread);
    }
    assert_within_budget(samples, DEFAULT_RATE, 8);
}
END_TEST

// Each has the processor for 3 ms in turn.
START_TEST(busy_threads_share_all_but_their_own_part_of_the_budget) {
    enum { THREADS = 32, SECONDS = 4 };
    start_simulation(&process, 6, DEFAULT_RATE);
    struct actor threads[THREADS];
    for (int i = 0; i < THREADS; i++) threads[i] = start_thread(&process);
    double samples = 0;
    for (int turn = 0; process.now_ns < SECONDS * HS_SECOND_NS; turn++)
        samples += churn(&threads[turn % THREADS], 3000, 5000, 1000);
    // At the target interval there would be six times the budget.
    ck_assert_double_le(samples, 2 * DEFAULT_RATE * SECONDS);
    ck_assert_double_ge(samples, DEFAULT_RATE * SECONDS / 2.0);
}
END_TEST

START_TEST(a_quiet_thread_is_sampled_finely_beside_a_busy_one) {
    start_simulation(&process, 7, DEFAULT_RATE);
    struct actor busy = start_thread(&process), quiet = start_thread(&process);
    while (process.now_ns < HS_SECOND_NS) {
        churn(&busy, 1000, 65536, 1000);
        churn(&quiet, 1, 500, 0);
    }
    ck_assert_uint_eq(quiet.buffer.interval, HS_FINEST_INTERVAL_BYTES);
}
END_TEST

START_TEST(huge_blocks_do_not_starve_another_thread) {
    start_simulation(&process, 8, DEFAULT_RATE);
    struct actor steady = start_thread(&process), huge = start_thread(&process);
    while (process.now_ns < HS_SECOND_NS) {
        churn(&huge, 1, 256 << 20, 0);
        churn(&steady, 5000, 1000, 2000);
    }
    ck_assert_uint_eq(steady.buffer.interval, HS_TARGET_INTERVAL_BYTES);
}
END_TEST

START_TEST(a_small_program_gets_hundreds_of_samples) {
    start_simulation(&process, 4, DEFAULT_RATE);
    struct actor thread = start_thread(&process);
    ck_assert_double_ge(churn(&thread, 50000, 100, 200), 200);
}
END_TEST

START_TEST(the_interval_comes_down_after_a_burst_without_a_sample) {
    start_simulation(&process, 5, DEFAULT_RATE);
    struct actor thread = start_thread(&process);
    churn(&thread, 1000000, 65536, 20);
    ck_assert_uint_gt(thread.buffer.interval, 100 << 20);
    double samples = 0;
    for (int i = 0; i <= HS_MOST_BUFFER_BYTES / 100 && thread.buffer.interval > 100 << 20; i++)
        samples += churn(&thread, 1, 100, 10 * HS_MILLISECOND_NS);
    ck_assert_double_eq(samples, 0);
    ck_assert_uint_le(thread.buffer.interval, HS_TARGET_INTERVAL_BYTES);
}
END_TEST

START_TEST(a_huge_block_is_sampled_and_does_not_starve_those_after_it) {
    start_simulation(&process, (uint64_t)_i, DEFAULT_RATE);
    struct actor thread = start_thread(&process);
    churn(&thread, 10000 + _i, 100, 1000);
    ck_assert(allocate(&process, &thread, 1, 1 << 30, true));
    ck_assert_double_eq(site_record(&process.recorder, 1)->live.bytes, 1 << 30);
    ck_assert_uint_le(thread.buffer.interval, HS_TARGET_INTERVAL_BYTES);
}
END_TEST

static const struct {
    size_t heap_bytes;
    uint64_t interval;
} bounds[] = {
    {0, 512 << 10}, {5 << 20, 96 << 10}, {25 << 20, (25 << 20) / 100}, {1 << 30, 512 << 10}};

START_TEST(without_a_rate_of_the_users_the_interval_is_bounded) {
    start_simulation(&process, 9, DEFAULT_RATE);
    process.policy.has_default_rate = true;
    struct actor thread = start_thread(&process);
    if (bounds[_i].heap_bytes) allocate(&process, &thread, 1, bounds[_i].heap_bytes, true);
    churn(&thread, 100000, 8192, 20);
    ck_assert_uint_ge(thread.throttle.widest_interval, bounds[_i].interval);
    ck_assert_uint_le(thread.throttle.widest_interval,
                      bounds[_i].interval +
                          (bounds[_i].heap_bytes == 25 << 20) * bounds[_i].interval / 50);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, without_a_rate_of_the_users_the_interval_is_bounded, 0, 4);
    tcase_add_test(tests, huge_blocks_do_not_starve_another_thread);
    tcase_add_test(tests, busy_threads_share_all_but_their_own_part_of_the_budget);
    tcase_add_test(tests, a_quiet_thread_is_sampled_finely_beside_a_busy_one);
    tcase_add_loop_test(tests, a_busy_thread_spends_its_budget_and_no_more, 0, 4);
    tcase_add_loop_test(tests, recycled_large_buffers_stay_within_the_budget, 0, 4);
    tcase_add_loop_test(tests, short_threads_share_one_budget, 0, 3);
    tcase_add_test(tests, a_small_program_gets_hundreds_of_samples);
    tcase_add_test(tests, the_interval_comes_down_after_a_burst_without_a_sample);
    tcase_add_loop_test(tests, a_huge_block_is_sampled_and_does_not_starve_those_after_it, 0, 5);
}
