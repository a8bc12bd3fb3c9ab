// Each process image has a profile of its own, and a tree counts nothing twice.
#include "tests/support/profiling.h"

static const char *const execs[] = {"execl",  "execle", "execlp",  "execv",
                                    "execve", "execvp", "execvpe", "fexecve"};

START_TEST(fork_and_exec_each_start_a_new_profile) {
    struct outcome outcome = run_profiled(0, EXACT " HEAPSIEVE_OUTPUT=profiles/a.heap",
                                          formatted("$HOSTS/family %s", execs[_i]));
    ck_assert_int_eq(outcome.status, 7);
    ck_assert_str_eq(outcome.err, "");
    json_t *parent = report_of("profiles/a.heap"), *child = report_of("profiles/a.1.heap"),
           *replaced = report_of("profiles/a.2.heap");
    assert_sum(parent, NULL, "live.bytes", 1300);
    assert_sum(child, NULL, "total.bytes", 20000);
    assert_sum(child, "in_child", "live.bytes", 20000);
    assert_sum(replaced, NULL, "live.bytes", 4000);
    ck_assert_double_eq(number_at(parent, "process.pid"), number_at(replaced, "process.pid"));
    ck_assert_double_ne(number_at(parent, "process.pid"), number_at(child, "process.pid"));
    ck_assert_str_eq(string_at(parent, "process.ended"), "abrupt");
    ck_assert_str_eq(string_at(child, "process.ended"), "exit");
    ck_assert_str_eq(string_at(replaced, "process.command.1"), "replaced");
    ck_assert_double_eq(number_at(report_of("profiles"), "totals.allocated_bytes"), 25300);
}
END_TEST

START_TEST(exec_publishes_the_open_buffer_and_a_child_without_samples_leaves_no_file) {
    ck_assert_int_eq(run_profiled(0, "HEAPSIEVE_ENABLED=0", "$HOSTS/family execv").status, 7);
    ck_assert_int_eq(count_lines(shell_ok("ls profiles")), 2);
    ck_assert_double_eq(number_at(report_of("profiles"), "totals.allocated_bytes"), 5300);
}
END_TEST

START_TEST(without_children_only_the_first_pid_is_profiled) {
    ck_assert_int_eq(run_profiled(0, EXACT " HEAPSIEVE_CHILDREN=0", "$HOSTS/family execv").status,
                     7);
    assert_sum(report_of("profiles"), NULL, "total.bytes", 5300);
    const char *shells[] = {"bash", "sh"};
    json_t *report = profile_of(0, EXACT " HEAPSIEVE_CHILDREN=no",
                                formatted("%s -c '$HOSTS/known peak; (true); true'", shells[_i]));
    ck_assert_int_eq(count_lines(shell_ok("ls profiles")), 1);
    ck_assert_str_eq(string_at(report, "process.command.0"), shells[_i]);
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, fork_and_exec_each_start_a_new_profile, sizeof execs / sizeof *execs,
             execs[_i]);
    tcase_add_test(tests,
                   exec_publishes_the_open_buffer_and_a_child_without_samples_leaves_no_file);
    tcase_add_loop_test(tests, without_children_only_the_first_pid_is_profiled, 0, 2);
}
