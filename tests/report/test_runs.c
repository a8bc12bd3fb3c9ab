// diff: repeated runs against the processes of one run, and the noise that repeats show.
#include "report/base/memory.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <sys/stat.h>

static json_t *totals_of(const char *arguments) {
    return value_at(parse_json(shell_ok("$HEAPSIEVE diff %s --format json", arguments)), "totals");
}

static void assert_gate(const char *arguments, int status, const char *complaint) {
    struct outcome outcome = shell("$HEAPSIEVE diff %s --fail-above 10%%", arguments);
    assert_contains(outcome.err, complaint);
    ck_assert_int_eq(outcome.status, status);
}

// Each records the script "app" into the directory $1.
static const char *const recorders[] = {
    "$HEAPSIEVE run --interval 16K -o $1/ -- ./app",
    "mkdir -p $1; HEAPSIEVE_INTERVAL=16K HEAPSIEVE_OUTPUT=$1/ LD_PRELOAD=$LIBRARY ./app",
};

// The script runs the same command twice, and that is one run.
START_TEST(two_runs_in_one_directory_give_their_mean) {
    shell_ok("export HEAPSIEVE_DEPTH=1; printf '#!/bin/sh\\n$HOSTS/regressing 30000 $MORE\\n"
             "exec $HOSTS/regressing 30000 $MORE' >app; chmod +x app; record() { %s; }; "
             "record baseline; record baseline; record same; MORE=73 record worse; "
             "$HEAPSIEVE snapshot baseline -o baseline.heap",
             recorders[_i]);
    json_t *totals = totals_of("baseline.heap worse");
    ck_assert_double_eq(number_at(totals, "before_runs"), 2);
    ck_assert_double_eq(number_at(totals, "after_runs"), 1);
    ck_assert_double_eq_tol(number_at(totals, "before_bytes") / (4 * 30000 * 256), 1, 0.005);
    assert_gate("baseline.heap worse", 1, "grew most is heaviest");
    assert_gate("baseline worse --view live", 1, "live bytes grew");
    assert_gate("baseline.heap same", 0, "");
    assert_gate("same baseline", 0, "");
    assert_contains(shell_ok("$HEAPSIEVE diff baseline same"), "mean of 2 runs");
}

// A process that lasts for 10 ns, and allocates at one site.
static struct hs_header *new_process(const char *argument, uint64_t run_id, uint64_t start_ns,
                                     double bytes) {
    static uint32_t pid = 100;
    struct hs_header *profile = new_profile("app", argument);
    profile->pid = pid++;
    profile->run_id = run_id;
    profile->started_unix_ns = profile->started_monotonic_ns = start_ns;
    profile->updated_ns = 10;
    add_site(profile, 0, bytes);
    return profile;
}

static void save_in(const char *directory, const struct hs_header *profile) {
    static int number;
    mkdir(directory, 0700);
    save_profile(profile, formatted("%s/%d.heap", directory, number++));
}

static void save_runs(const char *directory, const int *bytes) {
    for (uint64_t i = 0; bytes[i] > 0; i++)
        save_in(directory, new_process("", i + 1, 100 * i + 1, bytes[i]));
}

// How a process of 3000 bytes stands to one of 1000, whose pid is 100 and which starts at 100 ns.
static const struct {
    const char *argument;
    uint64_t run_ids[2];
    uint64_t start_ns;
    uint32_t parent_pid;
    double bytes;
} pairs[] = {
    {"", {1, 2}, 200, 1, 2000},      // a repeat
    {"", {1, 2}, 105, 1, 2000},      // a repeat in parallel
    {"", {1, 1}, 200, 1, 4000},      // the same run
    {"other", {1, 2}, 200, 1, 4000}, // other work
    {"", {0, 0}, 200, 1, 2000},      // a repeat under LD_PRELOAD
    {"", {0, 0}, 105, 1, 4000},      // two workers
    {"", {0, 0}, 200, 100, 4000},    // a daemon, which outlives its parent
};

START_TEST(only_repeats_are_averaged) {
    save_in("both", new_process("", pairs[_i].run_ids[0], 100, 1000));
    struct hs_header *second =
        new_process(pairs[_i].argument, pairs[_i].run_ids[1], pairs[_i].start_ns, 3000);
    second->parent_pid = pairs[_i].parent_pid;
    save_in("both", second);
    json_t *diff = parse_json(shell_ok("$HEAPSIEVE diff both both --format json"));
    ck_assert_double_eq(number_at(diff, "totals.before_bytes"), pairs[_i].bytes);
    ck_assert_double_eq(number_at(diff, "sites.0.after_bytes"), pairs[_i].bytes);
}

// Three runs a side with a deviation of 100: Student's interval is 2.776 * 100 * sqrt(2 / 3).
START_TEST(the_spread_of_the_runs_is_noise) {
    save_runs("before", (int[]){900, 1000, 1100, 0});
    save_runs("after", (int[]){1050, 1150, 1250, 0});
    json_t *diff = parse_json(shell_ok("$HEAPSIEVE diff before after --format json"));
    for (int i = 0; i < 2; i++) {
        json_t *change = value_at(diff, i ? "totals" : "sites.0");
        ck_assert_double_eq(number_at(change, "change_bytes"), 150);
        ck_assert_double_eq_tol(number_at(change, "change_high"), 150 + 226.7, 1);
        ck_assert(json_is_false(value_at(change, "significant")));
    }
    assert_gate("before after", 2, "the runs differ too much");
    save_runs("single", (int[]){1150, 0});
    assert_gate("before single", 2, "the runs differ too much");
}

START_TEST(steady_runs_leave_the_gate_sharp) {
    save_runs("before", (int[]){995, 1000, 1005, 0});
    save_runs("same", (int[]){1000, 1005, 1010, 0});
    save_runs("worse", (int[]){1145, 1150, 1155, 0});
    assert_gate("before same", 0, "");
    assert_gate("before worse", 1, "grew by 150 B");
}

START_TEST(stale_profiles_of_other_work_do_not_hide_growth) {
    save_in("before", new_process("old", 1, 100, 1000));
    save_in("before", new_process("", 2, 200, 1000));
    save_runs("after", (int[]){1730, 0});
    assert_gate("before after", 2, "more commands ran before than after");
    assert_contains(shell_ok("$HEAPSIEVE diff before after"), "may not be the same work");
}

START_TEST(runs_of_different_builds_are_not_one_baseline) {
    shell_ok("for program in true echo; do cp /bin/$program app; "
             "$HEAPSIEVE run --interval exact -o mixed/ ./app --help; done");
    struct outcome outcome = shell("$HEAPSIEVE diff mixed mixed --fail-above 1G");
    assert_contains(outcome.err, "different builds");
    ck_assert_int_eq(outcome.status, 2);
}

START_TEST(a_failure_behind_exec_or_in_one_repeat_does_not_pass) {
    shell_ok("printf '#!/bin/sh\\nexec sh -c \"exit $STATUS\"' >app; chmod +x app; "
             "record() { STATUS=$2 $HEAPSIEVE run -o $1/ ./app || true; }; "
             "record good 0; record bad 0; record bad 3");
    assert_gate("good bad", 2, "succeeded before but not after");
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, two_runs_in_one_directory_give_their_mean, 0, COUNT_OF(recorders));
    tcase_add_loop_test(tests, only_repeats_are_averaged, 0, COUNT_OF(pairs));
    tcase_add_test(tests, the_spread_of_the_runs_is_noise);
    tcase_add_test(tests, steady_runs_leave_the_gate_sharp);
    tcase_add_test(tests, stale_profiles_of_other_work_do_not_hide_growth);
    tcase_add_test(tests, runs_of_different_builds_are_not_one_baseline);
    tcase_add_test(tests, a_failure_behind_exec_or_in_one_repeat_does_not_pass);
}
