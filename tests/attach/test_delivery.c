// What a host notices when one of its threads is borrowed, and when the command dies meanwhile.
#include "tests/support/profiling.h"

// The host checks its own work, and ends when the first word of "control" is 2.
#define START_BUSY                                                                        \
    "set -e; head -c 4096 /dev/zero >control; $BUILD/tests/attach/busy %s 1 & pid=$!; "   \
    "trap 'kill -KILL $pid 2>/dev/null || :' EXIT; "                                      \
    "goes_on() { old=$(cksum <control); while test \"$old\" = \"$(cksum <control)\"; do " \
    "grep -q '^State:.[^Z]' /proc/$pid/status; sleep 0.01; done; }; goes_on; "
#define END_BUSY "printf '\\2' | dd of=control conv=notrunc status=none; wait $pid; trap - EXIT"

static const char *const works[] = {"computing", "reading"};

// strace kills the command at its first ptrace call, then at its second, until one run finishes.
START_TEST(a_host_survives_the_death_of_the_command_at_each_step) {
    shell_ok(START_BUSY "for verb in \"attach -o $PWD/p.heap\" detach; do step=1; "
                        "until strace -f -o /dev/null -e trace=ptrace "
                        "-e inject=ptrace:signal=KILL:when=$step $HEAPSIEVE $verb $pid >&2; do "
                        "test $? = 137; goes_on; step=$((step + 1)); done; test $step -gt 5; done; "
                        "$HEAPSIEVE attach $pid -o last.heap --interval exact; goes_on; goes_on; "
                        "$HEAPSIEVE detach $pid; " END_BUSY,
             works[_i]);
    ck_assert_str_eq(string_at(report_of("last.heap"), "processes.0.ended"), "detached");
}
END_TEST

START_TEST(a_sleeper_is_attached_again_and_keeps_its_descriptors) {
    shell_ok("set -e; sleep 1000 & pid=$!; trap 'kill $pid' EXIT; "
             "until grep -q '(sleep) S' /proc/$pid/stat; do sleep 0.01; done; "
             "ls /proc/$pid/fd >before; for n in 1 2; do $HEAPSIEVE attach $pid -o $n.heap; "
             "$HEAPSIEVE detach $pid; done; ls /proc/$pid/fd >after");
    ck_assert_str_eq(string_at(report_of("2.heap"), "processes.0.ended"), "detached");
    ck_assert_str_eq(read_file("before"), read_file("after"));
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, a_host_survives_the_death_of_the_command_at_each_step,
             sizeof works / sizeof *works, works[_i]);
    tcase_add_test(tests, a_sleeper_is_attached_again_and_keeps_its_descriptors);
}
