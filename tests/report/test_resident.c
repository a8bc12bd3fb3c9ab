#include "tests/support/profiling.h"

#include <math.h>

enum { MIB = 1 << 20 };

// At exit the library reads the process's pages only if that takes under 1% of the time that it has
// run. This ends the host once it has run for long enough, by its own clock.
#define EXIT_WHEN_OLD_ENOUGH                                                                    \
    "until $HEAPSIEVE stats --format json $pid | grep -q '\"whole_run\".*\"seconds\": [1-9]'; " \
    "do kill -0 $pid || exit; done; exec 3>&-"

// Reads the host while it is idle, then lets it end in the given way.
static void run_host(int allocator, const char *settings, const char *end) {
    shell_ok(
        "mkfifo in out; HEAPSIEVE_OUTPUT=p.heap HEAPSIEVE_SEED=1 HEAPSIEVE_INTERVAL=16K %s "
        "MALLOC_CONF=dirty_decay_ms:-1 LD_PRELOAD=\"$LIBRARY %s\" $HOSTS/fragmenting <in >out &"
        "pid=$!; exec 3>in; head -1 out >truth && $HEAPSIEVE stats --format json $pid >now && "
        "$HEAPSIEVE stats $pid >text; %s; wait; "
        "$HEAPSIEVE stats --format json p.heap >after",
        settings, allocators[allocator], end);
}

static json_t *split_in(const char *path) {
    return value_at(parse_json(read_file(path)), "processes.0.resident");
}

static void assert_part(json_t *split, const char *field) {
    double found = number_at(split, field),
           truth = number_at(parse_json(read_file("truth")), field);
    ck_assert_msg(fabs(found - truth) <= 0.1 * truth, "%s is %.0f, not %.0f", field, found, truth);
}

// The live heap has 1,000 samples of small blocks in 16 MiB, so 10% of it is seven deviations.
static void assert_true_split(json_t *split) {
    const char *const fields[] = {
        "bytes",      "live_bytes",  "allocator_free_bytes", "mapped_bytes",
        "file_bytes", "stack_bytes", "absent_live_bytes"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) assert_part(split, fields[i]);
    ck_assert_double_gt(number_at(split, "profiler_bytes"), 0);
    ck_assert_double_lt(number_at(split, "profiler_bytes"), 4 * MIB);
    ck_assert_double_lt(number_at(split, "remainder_bytes"), 2 * MIB);
}

START_TEST(each_part_is_within_a_tenth_running_and_after_exit) {
    run_host(_i / 2, _i % 2 ? "HEAPSIEVE_MMAP=1" : "", EXIT_WHEN_OLD_ENOUGH);
    ck_assert_str_eq(string_at(split_in("now"), "source"), "now");
    assert_true_split(split_in("now"));
    ck_assert_str_eq(string_at(split_in("after"), "source"), "exit");
    assert_true_split(split_in("after"));
    assert_contains(read_file("text"), "of live blocks, untouched");
    shell_ok("$HEAPSIEVE snapshot p.heap -o saved && $HEAPSIEVE stats --format json saved >after");
    assert_true_split(split_in("after"));
}
END_TEST

START_TEST(a_killed_process_claims_only_what_was_read) {
    run_host(0, "", "kill -9 $pid");
    json_t *split = split_in("after");
    ck_assert_str_eq(string_at(split, "source"), "totals");
    ck_assert(json_is_null(value_at(split, "allocator_free_bytes")));
    ck_assert_double_ge(number_at(split, "remainder_bytes"), 0);
    ck_assert_double_eq_tol(number_at(split, "live_bytes") + number_at(split, "file_bytes") +
                                number_at(split, "remainder_bytes"),
                            number_at(split, "bytes"), 2);
    assert_contains(shell_ok("$HEAPSIEVE stats p.heap"), "as read at");
}
END_TEST

START_TEST(unseen_blocks_are_not_called_free) {
    run_host(0, "HEAPSIEVE_ENABLED=0", "exec 3>&-");
    ck_assert(json_is_null(value_at(split_in("now"), "allocator_free_bytes")));
    ck_assert_double_gt(number_at(split_in("now"), "remainder_bytes"), 64 * MIB);
    assert_contains(read_file("text"), "free memory cannot be told from live");
}
END_TEST

START_TEST(stacks_with_guard_regions_are_stacks) {
    char *said = shell_ok(
        "mkfifo in out; HEAPSIEVE_OUTPUT=p.heap LD_PRELOAD=$LIBRARY $HOSTS/guarded_stacks <in >out "
        "&"
        "pid=$!; exec 3>in; head -1 out; $HEAPSIEVE stats --format json $pid "
        ">now; " EXIT_WHEN_OLD_ENOUGH "; wait; $HEAPSIEVE stats --format json p.heap >after; "
        "(echo 6.15; uname -r) | sort -CV || echo no guards");
    if (strstr(said, "no guards")) {
        printf("skipped %s: this kernel does not show guard regions\n", tcase_name());
        return;
    }
    for (int i = 0; i < 2; i++) {
        json_t *split = split_in(i ? "after" : "now");
        ck_assert_str_eq(string_at(split, "source"), i ? "exit" : "now");
        ck_assert_double_eq_tol(number_at(split, "stack_bytes"), 12 * MIB, MIB);
        ck_assert_double_eq_tol(number_at(split, "mapped_bytes"), 20 * MIB, 2 * MIB);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, stacks_with_guard_regions_are_stacks);
    tcase_add_loop_test(tests, each_part_is_within_a_tenth_running_and_after_exit, 0, 4);
    tcase_add_test(tests, a_killed_process_claims_only_what_was_read);
    tcase_add_test(tests, unseen_blocks_are_not_called_free);
}
