// The profile's disk may freeze or fill, and the program goes on.
#include "report/base/clock.h"
#include "tests/faults/kit.h"
#include "tests/stalls/counts.h"
#include "tests/stalls/image.h"

#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_HELD_UP = 2, FREEZE_MS = 400, IDLE_US = 50000, PATIENCE_MS = 10000 };

static struct waiting_host host;
static int rounds;

static void start_round(void) {
    ck_assert_int_eq(write(host.input, (char[WORKERS]){0}, WORKERS), WORKERS);
    rounds++;
}

// Returns how many workers reported, of `count`, before a silence of that length.
static int await_workers(int count, int silence_ms) {
    int done = 0;
    char byte;
    while (done < count && poll(&(struct pollfd){host.output, POLLIN, 0}, 1, silence_ms) == 1 &&
           read(host.output, &byte, 1) == 1)
        done++;
    return done;
}

static void do_round(void) {
    start_round();
    if (await_workers(WORKERS, PATIENCE_MS) != WORKERS)
        ck_abort_msg("the host stopped, with status %d", release(host).status);
}

static void start_host(void) {
    host = start_waiting("exec " PROFILED "$BUILD/tests/stalls/host_batches 2>err");
    do_round();
}

static json_t *assert_current(void) {
    json_t *report = report_of(PROFILE);
    assert_sum(report, "batch", "total.count", 2 * rounds * WORKERS * BATCH_BLOCKS);
    assert_sum(report, "batch", "live.count", rounds * WORKERS * BATCH_BLOCKS);
    return report;
}

START_TEST(a_frozen_disk_holds_up_only_those_who_touch_it) {
    if (!mount_image("ext4")) return;
    start_host();
    freeze_image();
    uint64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
    start_round();
    int done = await_workers(WORKERS - MOST_HELD_UP, PATIENCE_MS);
    ck_assert_int_eq(done, WORKERS - MOST_HELD_UP);
    done += await_workers(MOST_HELD_UP, FREEZE_MS);
    ck_assert_msg(done < WORKERS, "the freeze held up no thread");
    thaw_image();
    ck_assert_int_eq(await_workers(WORKERS - done, PATIENCE_MS), WORKERS - done);
    ck_assert_int_eq(release(host).status, 0);

    uint64_t wait_ns = summary_of(PROFILE).header.longest_wait_ns;
    ck_assert_uint_ge(wait_ns, FREEZE_MS * UINT64_C(750000));
    ck_assert_uint_le(wait_ns, clock_now_ns(CLOCK_MONOTONIC) - start_ns);
    char *notices = all_notices_of(assert_current());
    assert_contains(notices, "waited");
    assert_contains(notices, "disk");
    assert_contains(notices, "tmpfs");
}
END_TEST

START_TEST(a_pause_on_tmpfs_is_no_wait_for_a_disk) {
    if (!may_mount()) return;
    shell_ok("mkdir profiles; " IN_OWN_MOUNTS "bash -c 'mount -t tmpfs none profiles && " PROFILED
             "$BUILD/tests/stalls/host_suspended lingers && cp " PROFILE " .'");
    ck_assert_uint_eq(summary_of("a.heap").header.longest_wait_ns, 0);
    ck_assert_str_eq(all_notices_of(report_of("a.heap")), "");
}
END_TEST

static bool is_in_memory(const char *path) {
    struct statfs system;
    ck_assert_int_eq(statfs(path, &system), 0);
    return system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC;
}

START_TEST(a_kill_beside_a_suspended_thread_leaves_the_count_of_missing_records) {
    if (is_in_memory(".") && !mount_image("ext4")) return;
    clear_profiles();
    struct outcome outcome = shell(PROFILED "$BUILD/tests/stalls/host_suspended is_killed");
    ck_assert_msg(outcome.status == 128 + SIGKILL, "status %d: %s", outcome.status, outcome.err);
    int missing = atoi(outcome.out);
    ck_assert_int_ge(missing, FEW);
    ck_assert_uint_eq(summary_of(PROFILE).header.deferred_records, missing);

    json_t *report = report_of(PROFILE);
    assert_sum(report, "made_before", "live.count", FEW);
    assert_sum(report, "kept_meanwhile", "total.count", 0);
    assert_contains(notices_of(report), formatted("%d of the records were waiting", missing));
}
END_TEST

static const char *const copying[] = {"xfs", "btrfs"};

// The copy shares the profile's blocks, so that a store to any of them needs a new one.
static bool start_and_fill(const char *type, int left_mib) {
    if (!mount_image(type)) return false;
    start_host();
    shell_ok("cp --reflink " PROFILE " profiles/copy");
    fill_image(left_mib);
    usleep(IDLE_US);
    do_round();
    do_round();
    ck_assert_int_eq(count_lines(read_file("err")), 1);
    return true;
}

static bool has_left_file(void) {
    return summary_of(PROFILE).header.notices & HS_NOTICE_LEFT_FILE;
}

START_TEST(a_full_disk_that_copies_on_write_does_no_harm) {
    if (!start_and_fill(copying[_i], 0)) return;
    ck_assert_int_eq(release(host).status, 0);
    ck_assert_double_gt(sum_under(report_of(PROFILE), "batch", "live.count"), 0);
}
END_TEST

START_TEST(the_profile_is_written_at_exit_if_there_is_room_again) {
    if (!start_and_fill(copying[_i], 0)) return;
    empty_image();
    ck_assert_int_eq(release(host).status, 0);
    assert_current();
    ck_assert(!has_left_file());
    ck_assert_int_eq(summary_of(PROFILE).header.end, HS_END_EXIT);
}
END_TEST

START_TEST(the_file_is_left_while_the_disk_is_nearly_full) {
    if (!start_and_fill(copying[_i], 10)) return;
    ck_assert(has_left_file());
    assert_contains(notices_of(report_of(PROFILE)), "nearly full");
    empty_image();
    for (int tries = 0; has_left_file(); tries++) {
        ck_assert_int_lt(tries, 100);
        usleep(IDLE_US);
        do_round();
    }
    do_round();
    ck_assert_str_eq(string_at(assert_current(), "process.ended"), "running");
    ck_assert_int_eq(release(host).status, 0);
    ck_assert_str_eq(shell_ok("ls profiles/*.heap"), PROFILE "\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_frozen_disk_holds_up_only_those_who_touch_it);
    tcase_add_test(tests, a_pause_on_tmpfs_is_no_wait_for_a_disk);
    tcase_add_test(tests, a_kill_beside_a_suspended_thread_leaves_the_count_of_missing_records);
    tcase_add_loop_test(tests, a_full_disk_that_copies_on_write_does_no_harm, 0, 2);
    tcase_add_loop_test(tests, the_profile_is_written_at_exit_if_there_is_room_again, 0, 2);
    tcase_add_loop_test(tests, the_file_is_left_while_the_disk_is_nearly_full, 0, 2);
}
