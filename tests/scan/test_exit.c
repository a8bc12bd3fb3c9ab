// `run --scan` scans each process once, however it ends, and the process does not notice.
#include "tests/support/support.h"

#include <string.h>

enum { LOST_BYTES = 1000 * 200 + 100 * 41 + 2 * (4 << 20) };

#define RUN "$HEAPSIEVE run --scan --interval exact -o profiles/ -- "

static json_t *scan_of_run(const char *command) {
    struct outcome outcome = shell(RUN "%s", command);
    ck_assert_msg(outcome.status == 3, "status %d: %s", outcome.status, outcome.err);
    return parse_json(shell_ok("$HEAPSIEVE scan profiles --format json"));
}

static const char *const ends[] = {"return", "exit", "_exit", "quick_exit", "race"};

START_TEST(a_process_is_scanned_however_it_ends) {
    json_t *scan = scan_of_run(formatted("$HOSTS/lost_blocks %s", ends[_i]));
    ck_assert_uint_eq(json_array_size(value_at(scan, "processes")), 1);
    ck_assert_double_eq(number_at(scan, "lost.bytes"), LOST_BYTES);
}
END_TEST

START_TEST(children_are_scanned_too) {
    json_t *scan = scan_of_run("sh -c '$HOSTS/lost_blocks fork; exit 3'");
    json_t *processes = value_at(scan, "processes");
    ck_assert_uint_eq(json_array_size(processes), 3);
    for (size_t i = 0; i < 2; i++)
        ck_assert_double_ge(number_at(json_array_get(processes, i), "lost.bytes"), LOST_BYTES);
}
END_TEST

START_TEST(a_sandbox_that_kills_for_sockets_is_obeyed) {
    struct outcome outcome = shell(RUN "$HOSTS/lost_blocks sandbox");
    ck_assert_int_eq(outcome.status, 3);
    assert_contains(outcome.err, "no process was scanned");
}
END_TEST

// The command is stopped, so the orphan is still waiting for its scan when the command dies.
START_TEST(a_waiting_process_goes_on_if_the_command_dies) {
    shell_ok("mkfifo go; " RUN "sh -c '(read x <go; $HOSTS/lost_blocks & echo $! >pid; wait $!;"
             "echo $? >status) & wait' & exec 3>go; kill -STOP $!; echo >&3;"
             "until [ -s pid ] && ls -l /proc/$(<pid)/fd | grep -q socket &&"
             "grep -q '^0 ' /proc/$(<pid)/syscall; do sleep 0.01; done;"
             "kill -KILL $!; until [ -s status ]; do sleep 0.01; done");
    ck_assert_str_eq(read_file("status"), "3\n");
}
END_TEST

START_TEST(lost_bytes_are_memchecks) {
    char *table = shell_ok("PYTHONPATH=$SOURCE/scripts python3 -B -m accuracy.memcheck $HEAPSIEVE "
                           "tsort perl");
    assert_contains(table, " in 1 ");
}
END_TEST

static const char *const allocators[] = {"libc.so.6", "libjemalloc.so.2",
                                         "libtcmalloc_minimal.so.4", "libmimalloc.so.2"};

START_TEST(a_reused_block_hides_no_leak) {
    shell_ok("LD_PRELOAD=%s " RUN "$HOSTS/reused_blocks", allocators[_i]);
    json_t *scan = parse_json(shell_ok("$HEAPSIEVE scan profiles --format json"));
    ck_assert_double_eq(number_at(scan, "lost.bytes"), 5 * 100 * 1234);
}
END_TEST

// About one scan in three finds a thread in clone.
START_TEST(threads_that_start_and_end_are_walked) {
    shell_ok("mkfifo up; $HOSTS/reused_blocks threads >up & trap \"kill $!\" EXIT; read x <up;"
             "for i in {1..20}; do $HEAPSIEVE scan $! --fail-above 0 >&2 || exit; done");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, a_reused_block_hides_no_leak, sizeof allocators / sizeof *allocators,
             allocators[_i]);
    tcase_add_test(tests, threads_that_start_and_end_are_walked);
    add_rows(tests, a_process_is_scanned_however_it_ends, sizeof ends / sizeof *ends, ends[_i]);
    tcase_add_test(tests, children_are_scanned_too);
    tcase_add_test(tests, a_sandbox_that_kills_for_sockets_is_obeyed);
    tcase_add_test(tests, a_waiting_process_goes_on_if_the_command_dies);
    tcase_add_test(tests, lost_bytes_are_memchecks);
}
