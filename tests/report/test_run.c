// heapsieve run: what it passes on, what it refuses and what it leaves.
#include "tests/support/support.h"

#include <string.h>

#define TREE "sh -c '$HOSTS/report_names; $HOSTS/report_names; true'"

// The JSON from the command that the summary says to type next.
static json_t *follow_advice(const char *arguments) {
    return parse_json(shell_ok("$HEAPSIEVE run %s 2>&1 | sed -n 's/^Next: //p' | "
                               "sed 's/$/ --format json/' | sh",
                               arguments));
}

START_TEST(streams_and_status_pass_through) {
    struct outcome outcome = shell("echo in | $HEAPSIEVE run sh -c 'cat; echo err >&2; exit 42'");
    ck_assert_int_eq(outcome.status, 42);
    ck_assert_str_eq(outcome.out, "in\n");
    assert_contains(outcome.err, "err\nheapsieve: sh -c");
}
END_TEST

START_TEST(signals_pass_both_ways) {
    struct outcome outcome = shell("mkfifo ready idle; $HEAPSIEVE run sh -c 'read x <>idle & "
                                   "trap \"kill -9 $!; exit 9\" TERM; echo >ready; wait' & "
                                   "read -t 60 <>ready; kill $!; wait $!");
    ck_assert_int_eq(outcome.status, 9);
    outcome = shell("$HEAPSIEVE run sh -c 'kill -USR1 $$'; exit");
    ck_assert_int_eq(outcome.status, 128 + 10);
    assert_contains(outcome.err, "killed by signal 10");
}
END_TEST

// `script` provides the terminal, and -m the job control.
START_TEST(a_program_that_suspends_itself_gives_the_terminal_back) {
    char *screen = shell_ok("echo 'kill -TSTP $$; echo resumed' >program; "
                            "echo '$HEAPSIEVE run sh program; echo status $?; fg' >job; "
                            "timeout 60 script -qec 'bash -m job' /dev/null");
    assert_contains(screen, "status 148");
    assert_contains(strstr(screen, "status 148"), "resumed");
}
END_TEST

static const struct {
    const char *command;
    int status;
    const char *cause;
} refusals[] = {
    {"$HEAPSIEVE run", 2, "needs a program"},
    {"$HEAPSIEVE run --interval fast touch ran", 2, "--interval fast is not"},
    {"$HEAPSIEVE run --run-id 1 touch ran", 2, "no flag --run-id"},
    {"HEAPSIEVE_DEPTH=0 $HEAPSIEVE run touch ran", 2, "HEAPSIEVE_DEPTH=0 is not"},
    {"HEAPSIEVE_DEPHT=9 $HEAPSIEVE run touch ran", 2, "HEAPSIEVE_DEPHT is not an option"},
    {"$HEAPSIEVE run -o gone/p touch ran", 2, "cannot write profiles in gone/"},
    {"$HEAPSIEVE run ./gone", 127, "cannot run ./gone"},
    {"$HEAPSIEVE run $SOURCE/Makefile", 126, "Permission denied"},
};

START_TEST(a_refusal_leaves_nothing) {
    struct outcome outcome = shell("%s", refusals[_i].command);
    ck_assert_int_eq(outcome.status, refusals[_i].status);
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, refusals[_i].cause);
    ck_assert_str_eq(shell_ok("ls"), "");
}
END_TEST

START_TEST(one_process_leaves_one_file) {
    json_t *report = follow_advice("--interval exact $HOSTS/report_names");
    ck_assert_double_eq(sum_under(report, "app::outer", "live.bytes"), 4000000);
    ck_assert_str_eq(shell_ok("ls -F"), formatted("heapsieve.report_names.%.0f.heap\n",
                                                  number_at(report, "process.pid")));
}
END_TEST

START_TEST(a_tree_leaves_one_directory) {
    json_t *report = follow_advice("--interval exact " TREE);
    ck_assert_double_eq(sum_under(report, "app::outer", "live.bytes"), 8000000);
    ck_assert_str_eq(shell_ok("ls -F | tr -d 0-9"), "heapsieve.sh./\n");
}
END_TEST

START_TEST(a_run_finds_only_its_own_profiles) {
    static const char *const outputs[] = {"out.heap", "'new/100%% full/'", "%e.%p",
                                          "'by name/%e/p'"};
    shell_ok("mkdir -p 'by name'/{sh,report_names}");
    for (int run = 0; run < 2; run++) {
        json_t *report = follow_advice(formatted("--interval exact -o %s " TREE, outputs[_i]));
        ck_assert_double_eq(sum_under(report, "app::outer", "live.bytes"), 8000000);
    }
}
END_TEST

START_TEST(a_survivor_keeps_its_directory) {
    shell_ok("mkfifo go done; "
             "$HEAPSIEVE run sh -c '(read x <go; $HOSTS/report_names; echo >done) &' && "
             "echo >go && read <done && ls heapsieve.sh.*/heapsieve.report_names.*.heap");
}
END_TEST

START_TEST(the_library_is_found_and_goes_first) {
    char *list =
        shell_ok("mkdir -p 'a b'/{bin,lib}; cp $HEAPSIEVE 'a b/bin'; cp $LIBRARY 'a b/lib';"
                 "LD_PRELOAD=libm.so.6 'a b/bin/heapsieve' run -o p printenv LD_PRELOAD");
    ck_assert_str_eq(list, "libheapsieve.so:libm.so.6\n");
    ck_assert_str_eq(string_at(report_of("p"), "process.command.0"), "printenv");
}
END_TEST

START_TEST(reports_at_exit_stay_with_their_profile) {
    shell_ok("$HEAPSIEVE run --report text $HOSTS/report_names");
    assert_contains(shell_ok("cat heapsieve.report_names.*.txt"), "app::checked");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, streams_and_status_pass_through);
    tcase_add_test(tests, signals_pass_both_ways);
    tcase_add_test(tests, a_program_that_suspends_itself_gives_the_terminal_back);
    tcase_add_loop_test(tests, a_refusal_leaves_nothing, 0, sizeof refusals / sizeof *refusals);
    tcase_add_test(tests, one_process_leaves_one_file);
    tcase_add_test(tests, a_tree_leaves_one_directory);
    tcase_add_loop_test(tests, a_run_finds_only_its_own_profiles, 0, 4);
    tcase_add_test(tests, a_survivor_keeps_its_directory);
    tcase_add_test(tests, the_library_is_found_and_goes_first);
    tcase_add_test(tests, reports_at_exit_stay_with_their_profile);
}
