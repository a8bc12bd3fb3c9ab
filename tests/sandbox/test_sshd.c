// OpenSSH confines the child that talks to a stranger, with a filter that is compiled in.
#include "tests/faults/kit.h"

#include <stdio.h>

enum { CANNOT_TRY = 77 };

START_TEST(sshd_logs_in_and_its_confined_child_leaves_a_profile) {
    struct outcome outcome = shell("mkdir profiles; $SOURCE/tests/sandbox/login.sh "
                                   "LD_PRELOAD=$LIBRARY HEAPSIEVE_OUTPUT=$PWD/profiles "
                                   "HEAPSIEVE_ENABLED=%d",
                                   _i);
    if (outcome.status == CANNOT_TRY) {
        printf("skipped sshd, which cannot be fetched or given its own mounts: %s", outcome.err);
        return;
    }
    ck_assert_msg(outcome.status == 0, "status %d: %s", outcome.status, outcome.err);
    ck_assert_str_eq(outcome.out, "welcome\n");
    assert_lacks(outcome.err, "heapsieve:");

    json_t *report = report_of("profiles"), *processes = value_at(report, "processes");
    size_t confined = 0;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        struct hs_header header =
            summary_of(string_at(json_array_get(processes, i), "profile")).header;
        if (!header.sandbox_losses) continue;
        confined++;
        ck_assert(header.flags & HS_FLAG_FORKED);
        ck_assert_int_eq(header.samples > 0, _i);
    }
    ck_assert_uint_eq(confined, 1);
    ck_assert_uint_gt(json_array_size(processes), confined);
    assert_contains(notices_of(report), "sandbox");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, sshd_logs_in_and_its_confined_child_leaves_a_profile, 0, 2);
}
