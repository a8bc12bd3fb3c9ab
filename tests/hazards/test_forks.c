// Children of every kind, and signal handlers that interrupt the library.
#include "tests/hazards/hazard.h"

// The parent's profile has the lowest number.
#define NUMBERED "HEAPSIEVE_OUTPUT=profiles/a.heap"

static void parent_keeps_its_block(json_t *report) {
    ck_assert_int_eq(count_lines(shell_ok("ls profiles")), 2);
    ck_assert_double_ge(sum_under(report, NULL, "live.bytes"), 1 << 20);
    ck_assert_double_lt(sum_under(report, NULL, "total.bytes"), 2 << 20);
}

static const struct hazard forks[] = {
    {"$HOSTS/forking without_handlers", .marks = 2, .check = parent_keeps_its_block},
    {"$HOSTS/forking raw_clone", .marks = 2, .check = parent_keeps_its_block},
    {"$HOSTS/forking shared_memory", .marks = 1},
    {"$HOSTS/forking daemonize", .marks = 2},
    {"$HOSTS/forking loader_locked", .marks = 3},
};
HAZARD_TEST(a_child_keeps_its_own_profile, forks)

START_TEST(a_child_keeps_its_own_profile_where_the_kernel_wipes_no_page) {
    struct hazard hazard = forks[_i];
    hazard.command = formatted("$HOSTS/old_kernel %s", hazard.command);
    json_t *report = assert_unharmed(&hazard, "", EXACT);
    assert_marks(report, hazard.marks, true);
    assert_only_notice(report, NULL);
}
END_TEST

START_TEST(a_raw_clone_keeps_its_own_profile_where_madvise_fails) {
    shell_ok(
        "mkdir profiles; strace -f -o /dev/null -e trace=madvise -e inject=madvise:error=EINVAL "
        "env " EXACT " HEAPSIEVE_OUTPUT=profiles LD_PRELOAD=$LIBRARY $HOSTS/forking raw_clone");
    ck_assert_int_eq(count_lines(shell_ok("ls profiles")), 2);
}
END_TEST

// tcmalloc still holds its locks when such a handler runs, so there the host hangs alone too.
START_TEST(the_hosts_fork_handler_may_run_before_ours) {
    const struct hazard hazard = {"$HOSTS/forking early_handler", .marks = 3,
                                  .check = parent_keeps_its_block};
    for (int i = 0; i < ALLOCATORS; i++)
        if (!strstr(allocators[i], "tcmalloc")) assert_hazard(&hazard, allocators[i]);
}
END_TEST

START_TEST(a_storm_of_forks_from_many_threads_loses_nothing) {
    assert_hazard(&(struct hazard){"$HOSTS/forking storm", .marks = 41}, allocators[_i]);
}
END_TEST

START_TEST(a_vfork_child_does_not_end_its_parents_profile) {
    profile_of(0, EXACT " " NUMBERED, "$HOSTS/forking shared_memory");
    ck_assert_str_eq(string_at(report_of("profiles/a.heap"), "process.ended"), "exit");
}
END_TEST

// Four counts near 3,900, with a deviation near 50, agree by chance once in millions of runs.
START_TEST(children_draw_different_samples) {
    profile_of(0, SAMPLED " " NUMBERED, "$HOSTS/forking twins");
    double first = number_at(report_of("profiles/a.1.heap"), "totals.samples");
    int differing = 0;
    for (int i = 2; i <= 4; i++)
        differing +=
            number_at(report_of(formatted("profiles/a.%d.heap", i)), "totals.samples") != first;
    ck_assert_int_gt(differing, 0);
}
END_TEST

static void admits_dropping(json_t *report) {
    assert_contains(notices_of(report), "samples were dropped");
}

#define INTERRUPTED "interrupted the profiler"

static void accounts_for_each_child(json_t *report) {
    ck_assert_double_eq(sum_under(report, "allocate_once", "total.count") +
                            number_at(report, "totals.dropped_samples"),
                        24);
}

static const struct hazard handlers[] = {
    {"$HOSTS/interrupted allocates_early", .marks = 1, .check = accounts_for_each_child,
     .notice = INTERRUPTED},
    {"$HOSTS/interrupted allocates", .marks = 1, .check = admits_dropping, .notice = INTERRUPTED},
    {"$HOSTS/interrupted frees", .marks = 1},
    {"$HOSTS/interrupted forks", .marks = 25},
    {"$HOSTS/interrupted exits", .marks = 1},
    {"$HOSTS/interrupted jumps", .marks = 1, .check = admits_dropping, .notice = INTERRUPTED},
};
HAZARD_TEST(a_handler_may_interrupt_the_library_anywhere, handlers)

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_raw_clone_keeps_its_own_profile_where_madvise_fails);
    add_hazard_test(tests, a_child_keeps_its_own_profile, forks);
    add_rows(tests, a_child_keeps_its_own_profile_where_the_kernel_wipes_no_page,
             sizeof forks / sizeof *forks, hazard_name(&forks[_i], 0));
    add_allocator_rows(tests, a_storm_of_forks_from_many_threads_loses_nothing);
    tcase_add_test(tests, the_hosts_fork_handler_may_run_before_ours);
    tcase_add_test(tests, a_vfork_child_does_not_end_its_parents_profile);
    tcase_add_test(tests, children_draw_different_samples);
#ifdef __x86_64__
    add_hazard_test(tests, a_handler_may_interrupt_the_library_anywhere, handlers);
#endif
}
