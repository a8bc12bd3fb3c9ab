// Hosts that mix threads, fibers, forks, signals, plugins, execs and exits as a seed tells them.
#include "tests/support/support.h"

#include <string.h>

#define SEEDS "$BUILD/tests/mixed/seeds"

enum { BATCHES = 10, SEEDS_A_BATCH = 30 };

START_TEST(a_mixed_host_runs_as_it_does_bare_and_its_profiles_are_right) {
    struct outcome outcome =
        shell(SEEDS " %d %d", _i * SEEDS_A_BATCH + 1, (_i + 1) * SEEDS_A_BATCH);
    ck_assert_msg(outcome.status == 0, "%.6000s%.1000s", outcome.out, outcome.err);
    assert_lacks(outcome.out, " 0 processes held");
}
END_TEST

START_TEST(a_mixed_host_is_unharmed_by_attaches_at_random_moments) {
    struct outcome outcome = shell(SEEDS " --attach 1 12");
    ck_assert_msg(outcome.status == 0, "%.6000s%.1000s", outcome.out, outcome.err);
}
END_TEST

START_TEST(libunwind_leaves_a_mixed_host_as_it_is_bare) {
    struct outcome outcome = shell(SEEDS " 1 15 HEAPSIEVE_UNWINDER=libunwind");
    ck_assert_msg(outcome.status == 0, "%.6000s%.1000s", outcome.out, outcome.err);
}
END_TEST

static const struct {
    const char *setting, *complaint;
} faults[] = {
    {"HEAPSIEVE_ENABLED=0", "but its profiles say 0 and 0"},
    {"HEAPSIEVE_OUTPUT=unseen.%p", "left no profile"},
    {"HEAPSIEVE_DEPTH=wrong", "its output differs"},
    {"false", "its status differs"}, // runs in place of the host
};

START_TEST(a_fault_is_seen_and_its_seed_is_named) {
    struct outcome outcome = shell(SEEDS " 5 11 %s", faults[_i].setting);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.out, faults[_i].complaint);
    assert_contains(outcome.out, "to replay: env LD_PRELOAD=");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_mixed_host_runs_as_it_does_bare_and_its_profiles_are_right, 0,
                        BATCHES);
    tcase_add_test(tests, a_mixed_host_is_unharmed_by_attaches_at_random_moments);
    tcase_add_test(tests, libunwind_leaves_a_mixed_host_as_it_is_bare);
    tcase_add_loop_test(tests, a_fault_is_seen_and_its_seed_is_named, 0,
                        sizeof faults / sizeof *faults);
}
