// MAX_RATE and MAX_SIZE hold in real processes.
#include "sampler/throttle.h"
#include "tests/support/profiling.h"
#include "tests/support/statistics.h"

#include <string.h>

// The budget follows from the profile's own time, so a loaded machine cannot fail it.
START_TEST(samples_stay_within_the_budget) {
    enum { RATE = 100 };
    static const char *const commands[] = {"$HOSTS/known alternate 200000 16 4000",
                                           "$HOSTS/known threads 1000 1 1000"};
    json_t *report =
        profile_of(0, formatted("HEAPSIEVE_MAX_RATE=%d HEAPSIEVE_SEED=1", RATE), commands[_i]);
    double climb = log(number_at(report, "totals.allocated_bytes") / HS_FINEST_INTERVAL_BYTES);
    double budget = RATE * (number_at(report, "process.seconds") + HS_WINDOW_NS * 1e-9 * climb);
    ck_assert_double_gt(number_at(report, "totals.samples"), 0);
    ck_assert_double_le(number_at(report, "totals.samples"),
                        budget + MOST_STANDARD_ERRORS * sqrt(budget));
}
END_TEST

START_TEST(a_full_profile_keeps_its_size_and_its_totals) {
    enum { BLOCKS = 1 << 16, BYTES = 1000, LEAST_SURVIVORS = 256 };
    json_t *report = profile_of(0, "HEAPSIEVE_MAX_SIZE=1M HEAPSIEVE_INTERVAL=1K HEAPSIEVE_SEED=1",
                                "$HOSTS/many_stacks 16");
    assert_contains(notices_of(report), "thinned");
    assert_contains(notices_of(report), "[overflow]");
    ck_assert_int_le(strtol(shell_ok("cat profiles/* | wc -c"), NULL, 10), 1 << 20);
    double truth = (double)BLOCKS * BYTES;
    assert_near(sum_under(report, NULL, "total.bytes"), truth,
                variance_of_blocks(BLOCKS, BYTES, 1024));
    assert_near(number_at(report, "totals.live_bytes"), truth, truth * truth / LEAST_SURVIVORS);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, samples_stay_within_the_budget, 0, 2);
    tcase_add_test(tests, a_full_profile_keeps_its_size_and_its_totals);
}
