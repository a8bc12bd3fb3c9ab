// A program that confines itself is unharmed and still sampled, and the profile says what was lost.
#include "tests/faults/kit.h"
#include "tests/sandbox/branch.h"

#define HOST "$BUILD/tests/sandbox/host_confined "

enum { FILES = HS_SANDBOX_FILES, NAMES = HS_SANDBOX_NAMES, CLOCK = HS_SANDBOX_CLOCK };

static const struct row {
    const char *mode;
    uint32_t lost, kept; // of sandbox_losses
} rows[] = {
    {"by_prctl", FILES | NAMES, 0},
    {"by_raw_prctl", FILES | NAMES, 0},
    {"by_seccomp", FILES | NAMES, 0},
    {"by_libseccomp", FILES | NAMES, 0},
    {"trapping", FILES | NAMES, 0},
    {"refusing", FILES | NAMES, 0},
    {"strict_by_prctl", FILES | NAMES, 0},
    {"strict_by_seccomp", FILES | NAMES, 0},
    {"all_threads", FILES | NAMES, 0},
    {"forking", FILES | NAMES, 0},
    {"in_a_child", FILES | NAMES, 0},
    {"no_writing", FILES, NAMES | CLOCK},
    {"stacked", FILES | NAMES, CLOCK},
    {"no_new_code", 0, UINT32_MAX},
    {"failing", 0, UINT32_MAX},
#ifdef __x86_64__
    {"no_counter", 0, UINT32_MAX},
#endif
};

static uint32_t losses_of(json_t *report) {
    uint32_t losses = 0;
    json_t *processes = value_at(report, "processes");
    for (size_t i = 0; i < json_array_size(processes); i++)
        losses |=
            summary_of(string_at(json_array_get(processes, i), "profile")).header.sandbox_losses;
    return losses;
}

static json_t *assert_confined(const struct row *row, const char *settings) {
    struct outcome outcome = run_profiled(0, settings, formatted(HOST "%s", row->mode));
    ck_assert_msg(outcome.status == 0 && strcmp(outcome.out, "done\n") == 0 && !outcome.err[0],
                  "%s %s gives status %d: %s", settings, row->mode, outcome.status, outcome.err);
    json_t *report = report_of("profiles");
    uint32_t losses = losses_of(report);
    ck_assert_msg((losses & (row->lost | row->kept)) == row->lost, "%s %s has the losses %#x",
                  settings, row->mode, losses);
    if (row->lost)
        assert_contains(notices_of(report), "sandbox");
    else
        assert_lacks(notices_of(report), "sandbox");
    if (row->kept & NAMES)
        assert_contains(shell_ok("$HEAPSIEVE report --by thread --view total profiles"), "worker");
    return report;
}

START_TEST(a_program_that_confines_itself_is_still_sampled) {
    shell_ok(HOST "%s", rows[_i].mode);
    json_t *report = assert_confined(&rows[_i], EXACT);
    assert_sum(report, "branch", "total.bytes", BRANCH_BYTES);
    assert_sum(report, "branch", "live.bytes", STACKS * KEPT_BYTES);
    assert_sum(report, "confined_work", "total.bytes", BRANCH_BYTES);
    report = assert_confined(&rows[_i], "");
    ck_assert_double_gt(sum_under(report, "branch", "total.samples"), 0);
}
END_TEST

// Another thread may be about to make a call at the moment that the filter reaches it.
START_TEST(a_filter_may_reach_busy_threads_at_any_moment) {
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(run_profiled(0, i % 2 ? EXACT : "", HOST "all_threads").status, 0);
}
END_TEST

START_TEST(other_settings_are_as_harmless) {
    const char *const settings[] = {"HEAPSIEVE_ENABLED=0", "HEAPSIEVE_MMAP=1", "HEAPSIEVE_LIVE=0",
                                    "HEAPSIEVE_REPORT=text"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        struct outcome outcome = run_profiled(0, settings[i], HOST "by_prctl");
        ck_assert_msg(outcome.status == 0, "%s gives status %d", settings[i], outcome.status);
    }
}
END_TEST

START_TEST(syscall_and_prctl_are_passed_on_unchanged) {
    shell_ok("$BUILD/tests/sandbox/host_forwarded");
    profile_of(0, "", "$BUILD/tests/sandbox/host_forwarded");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_program_that_confines_itself_is_still_sampled, 0,
                        sizeof rows / sizeof *rows);
    tcase_add_test(tests, a_filter_may_reach_busy_threads_at_any_moment);
    tcase_add_test(tests, other_settings_are_as_harmless);
    tcase_add_test(tests, syscall_and_prctl_are_passed_on_unchanged);
}
