// diff: repeated runs against the processes of one run, and the noise that repeats show.
#include "report/base/memory.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <string.h>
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

// A parent, and a worker for each letter: 'o' exits with 0, 'f' with 3, and 'k' is killed. A
// capital does a tenth of the work. Each worker starts `step_ns` after the last.
static void save_tree(const char *directory, const char *program, const char *workers,
                      uint64_t step_ns) {
    size_t count = strlen(workers);
    for (size_t i = 0; i <= count; i++) {
        struct hs_header *profile = new_profile(program, "");
        profile->pid = 100 + (uint32_t)i;
        profile->run_id = 1;
        profile->started_unix_ns = profile->started_monotonic_ns = 1 + i * step_ns;
        profile->updated_ns = i ? 10 : 1000;
        if (i) {
            char letter = workers[i - 1];
            profile->flags = HS_FLAG_FORKED;
            profile->end = strchr("kK", letter) ? HS_END_NONE : HS_END_EXIT;
            profile->end_status = strchr("fF", letter) ? 3 : 0;
            add_site(profile, 0, (strchr("OFK", letter) ? 1200.0 : 12000.0) / (double)count);
        }
        save_in(directory, profile);
    }
}

static const struct {
    const char *before, *after, *program;
    int status;
    const char *complaint;
} endings[] = {
    {"o", "K", "app", 2, "pid 101 ended abruptly"},
    {"oo", "oF", "app", 2, "pid 102 exited with 3"},
    {"f", "K", "app", 2, "ended abruptly"},
    {"ook", "oKk", "app", 2, "ended abruptly"},
    {"o", "K", "renamed", 2, "ended abruptly"},
    {"oo", "oO", "app", 0, ""},
    {"kk", "kk", "app", 0, ""},
    {"ff", "ff", "app", 0, ""},
    {"kk", "kkkk", "app", 0, ""},
    {"ook", "okk", "app", 0, ""},
    {"kk", "kk", "renamed", 0, ""},
    {"kk", "oo", "app", 0, ""},
};

START_TEST(a_worker_that_newly_fails_does_not_pass) {
    save_tree("before", "app", endings[_i].before, 1);
    save_tree("after", endings[_i].program, endings[_i].after, 1);
    assert_gate("before after", endings[_i].status, endings[_i].complaint);
    assert_contains(shell_ok("$HEAPSIEVE diff before after --format json"), endings[_i].complaint);
}

START_TEST(workers_that_come_to_overlap_do_not_pass_on_their_peaks) {
    save_tree("serial", "app", "oooo", 20);
    save_tree("parallel", "app", "oooo", 1);
    assert_gate("serial parallel --view peak", 2, "2.93 KiB before, and up to 11.7 KiB after");
    assert_gate("serial parallel", 0, "");
    assert_gate("serial serial --view peak", 0, "");
    assert_gate("parallel parallel --view peak", 0, "");
    assert_gate("parallel serial --view peak", 0, "");
    shell_ok("$HEAPSIEVE diff serial parallel --view peak --fail-above 9000");
    assert_contains(shell_ok("$HEAPSIEVE diff serial parallel --view peak"),
                    "sums of the processes' own peaks");
}

// A killed process whose samples show `sampled_mib`, give or take 2%.
static void save_killed(const char *path, uint32_t threads, uint64_t counted_mib,
                        double sampled_mib) {
    struct hs_header *profile = new_profile("app", "");
    struct hs_thread *thread = add_record(profile, HS_KIND_THREAD, sizeof *thread);
    thread->threads = threads;
    struct hs_site *site = add_site(profile, 0, sampled_mib * (1 << 20));
    site->max_interval_bytes = 2048;
    site->live.variance = site->live.bytes * 2048;
    site->live.samples = site->live.bytes / 2048;
    site->total = site->live;
    profile->interval_setting = 2048;
    profile->allocated_bytes = thread->allocated_bytes = counted_mib << 20;
    profile->end = HS_END_NONE;
    save_profile(profile, path);
}

START_TEST(the_open_buffers_of_a_killed_process_are_allowed_for) {
    save_killed("parked", 200, 15, 19);
    const char *gate = "$HEAPSIEVE report %s --view total --fail-above %s";
    struct outcome outcome = shell(gate, "parked", "19M");
    assert_contains(outcome.out, "15.0 MiB or more   up to 19.4 MiB");
    assert_contains(outcome.err, "between 15.0 MiB and 19.4 MiB");
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_int_eq(shell(gate, "parked", "14M").status, 1);
    ck_assert_int_eq(shell(gate, "parked", "20M").status, 0);
    assert_contains(shell_ok("$HEAPSIEVE report parked --format html"), "\"uncounted\":4");
    save_killed("large", 1, 100, 100);
    assert_contains(shell_ok(gate, "large", "101M"), "100 MiB counted");

    save_killed("single", 1, 15, 15);
    save_killed("churning", 100000, 15, 15);
    ck_assert_double_eq(number_at(totals_of("single parked"), "change_bytes"), 4 << 20);
    assert_gate("single parked", 1, "grew by 4");
    assert_gate("parked parked", 0, "");
    assert_gate("single churning", 0, "");
    shell_ok(gate, "churning", "16M");
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, two_runs_in_one_directory_give_their_mean, 0, COUNT_OF(recorders));
    tcase_add_loop_test(tests, only_repeats_are_averaged, 0, COUNT_OF(pairs));
    tcase_add_test(tests, the_spread_of_the_runs_is_noise);
    tcase_add_test(tests, steady_runs_leave_the_gate_sharp);
    tcase_add_test(tests, stale_profiles_of_other_work_do_not_hide_growth);
    tcase_add_test(tests, runs_of_different_builds_are_not_one_baseline);
    tcase_add_test(tests, a_failure_behind_exec_or_in_one_repeat_does_not_pass);
    tcase_add_loop_test(tests, a_worker_that_newly_fails_does_not_pass, 0, COUNT_OF(endings));
    tcase_add_test(tests, workers_that_come_to_overlap_do_not_pass_on_their_peaks);
    tcase_add_test(tests, the_open_buffers_of_a_killed_process_are_allowed_for);
}
