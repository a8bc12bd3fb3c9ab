// Under a filter that it cannot see, the library makes only the calls that the manual lists.
#include "tests/faults/kit.h"
#include "tests/sandbox/branch.h"

#include <signal.h>

enum { MOST_CALLS = 15, GROWN_BYTES = 32 << 10 };

// The numbers of the calls in the section's first table, one a line, but for the one so named.
static char *listed_calls(const char *left_out) {
    return shell_ok("sed -n '/^## System calls/,$p' $SOURCE/docs/guarantees.md |"
                    "awk '/^\\|/ {print; seen = 1; next} seen {exit}' |"
                    "grep -oP '(?<=`)[a-z_0-9]+(?=`)' | sort -u | grep -vx '%s' | sed 's/^/SYS_/' |"
                    "cc -E -P -include sys/syscall.h - | grep -x '[0-9][0-9]*'",
                    left_out);
}

// Prints the pid of the program's parent.
static struct outcome run_under(const char *calls, const char *variables) {
    return shell("mkdir -p profiles; echo $$; $BUILD/tests/sandbox/host_launcher $(echo '%s') %s "
                 "$BUILD/tests/sandbox/host_heir; exit $?",
                 calls, variables);
}

static const char *const outputs[] = {"$PWD/profiles", "profiles", "$PWD/profiles/a.heap"};

START_TEST(the_manual_lists_every_system_call) {
    char *calls = listed_calls("");
    ck_assert_int_le(count_lines(calls), MOST_CALLS);
    struct outcome outcome =
        run_under(calls, formatted("LD_PRELOAD=$LIBRARY HEAPSIEVE_OUTPUT=%s", outputs[_i]));
    ck_assert_msg(outcome.status == 0 && !outcome.err[0], "status %d: %s", outcome.status,
                  outcome.err);

    json_t *report = report_of("profiles"), *processes = value_at(report, "processes");
    ck_assert_str_eq(notices_of(report), "");
    ck_assert_uint_eq(json_array_size(processes), 2);
    for (size_t i = 0; i < 2; i++) {
        json_t *process = json_array_get(processes, i);
        const char *path = string_at(process, "profile");
        struct hs_header header = summary_of(path).header;
        bool is_child = header.flags & HS_FLAG_FORKED;
        ck_assert_double_eq(header.parent_pid,
                            is_child ? number_at(report, "process.pid") : atof(outcome.out));
        ck_assert_int_eq(header.end, is_child ? HS_END_NONE : HS_END_EXIT);
        ck_assert_uint_gt(header.used_bytes, GROWN_BYTES);
        ck_assert_double_eq_tol(sum_under(report_of(path), "branch", "total.bytes"), BRANCH_BYTES,
                                0.5 * BRANCH_BYTES);
        assert_contains(shell_ok("$HEAPSIEVE report --by thread --view total %s", path),
                        is_child ? "second-worker" : "first-worker");
    }
}
END_TEST

START_TEST(the_filter_kills_for_a_call_that_only_the_library_makes) {
    char *calls = listed_calls("getpid");
    ck_assert_int_eq(run_under(calls, "").status, 0);
    ck_assert_int_eq(run_under(calls, "LD_PRELOAD=$LIBRARY").status, 128 + SIGSYS);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_manual_lists_every_system_call, 0,
                        sizeof outputs / sizeof *outputs);
    tcase_add_test(tests, the_filter_kills_for_a_call_that_only_the_library_makes);
}
