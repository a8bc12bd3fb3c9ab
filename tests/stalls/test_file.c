// The library looks after its file without holding up other threads, and keeps the room it has.
#include "tests/faults/kit.h"
#include "tests/sandbox/branch.h"

#include <signal.h>
#include <sys/stat.h>

enum { CANNOT_TRY = 77 };

// Returns false, and says so, if this user or kernel cannot run it.
static bool run_host(const char *host, const char *mode) {
    clear_profiles();
    struct outcome outcome = shell("timeout 60 " PROFILED "$BUILD/tests/stalls/%s %s", host, mode);
    if (outcome.status == CANNOT_TRY)
        printf("skipped \"%s\": this user or kernel may not do that\n", mode);
    else
        ck_assert_msg(outcome.status == 0, "%s gives %d: %s", mode, outcome.status, outcome.err);
    return outcome.status == 0;
}

static const struct {
    const char *mode;
    int branch_bytes;
} jobs[] = {
    {"growing", BRANCH_BYTES}, {"writing_anew", BRANCH_BYTES}, {"reserving", 0}, {"copying", 0}};

START_TEST(no_call_that_can_wait_for_a_disk_is_made_under_the_lock) {
    if (!run_host("host_stopped", jobs[_i].mode)) return;
    json_t *report = report_of(PROFILE);
    assert_sum(report, "branch", "total.bytes", jobs[_i].branch_bytes);
    assert_sum(report, "reaches", "live.bytes", 0);
    ck_assert_double_eq(number_at(report, "totals.dropped_samples"), 0);
}
END_TEST

START_TEST(a_failed_exec_keeps_the_reserve) {
    if (!run_host("host_file", "fails_to_exec")) return;
    assert_sum(report_of(PROFILE), "branch", "total.bytes", BRANCH_BYTES);
}
END_TEST

START_TEST(a_deleted_profile_is_written_anew_before_a_kill) {
    clear_profiles();
    struct outcome outcome = shell(PROFILED "%s $BUILD/tests/stalls/host_file deletes",
                                   _i ? "HEAPSIEVE_INTERVAL=auto" : "");
    ck_assert_int_eq(outcome.status, 128 + SIGKILL);
    json_t *report = report_of(PROFILE);
    ck_assert_double_gt(sum_under(report, "branch", "total.bytes"), 0);
    if (_i) return;
    assert_sum(report, "branch", "total.bytes", BRANCH_BYTES);
    assert_sum(report, "marked", "total.count", 10);
}
END_TEST

START_TEST(the_reserve_takes_no_address_space_and_no_blocks_until_it_is_used) {
    struct stat status;
    if (!run_host("host_file", "gives_up_root")) return;
    ck_assert_int_eq(stat(PROFILE, &status), 0);
    ck_assert_int_ge(status.st_size, 4 << 20);
    ck_assert_int_le(status.st_blocks * 512, 256 << 10);
}
END_TEST

START_TEST(a_child_closes_the_librarys_descriptor_and_no_other) {
    ck_assert(run_host("host_file", "forks_as_it_grows"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_reserve_takes_no_address_space_and_no_blocks_until_it_is_used);
    tcase_add_test(tests, a_child_closes_the_librarys_descriptor_and_no_other);
    tcase_add_loop_test(tests, no_call_that_can_wait_for_a_disk_is_made_under_the_lock, 0,
                        sizeof jobs / sizeof *jobs);
    tcase_add_test(tests, a_failed_exec_keeps_the_reserve);
    tcase_add_loop_test(tests, a_deleted_profile_is_written_anew_before_a_kill, 0, 2);
}
