// Whatever goes wrong for the library, the host's output and status stay the same, and a loss is
// told once: on standard error if there is no profile to tell it in.
#include "sampler/maths.h"
#include "tests/faults/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOST PROFILED "$HOSTS/faults_host "

// `warning` is part of the one line expected, or NULL for none.
static void assert_unharmed(struct outcome outcome, const char *warning) {
    ck_assert_msg(outcome.status == HOST_STATUS, "status %d: %s", outcome.status, outcome.err);
    ck_assert_str_eq(outcome.out, HOST_OUTPUT);
    if (!warning) {
        ck_assert_str_eq(outcome.err, "");
        return;
    }
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, warning);
}

static void assert_whole(const char *path, int failure_errno) {
    struct summary summary = summary_of(path);
    ck_assert_double_eq(summary.views[VIEW_LIVE].bytes, BLOCKS * BLOCK_BYTES);
    ck_assert_int_eq(summary.header.end, HS_END_EXIT);
    ck_assert_int_eq(summary.header.failure_errno, failure_errno);
    ck_assert_uint_eq(summary.header.notices, failure_errno ? HS_NOTICE_CANNOT_GROW : 0);
    if (failure_errno) assert_contains(notices_of(report_of(path)), strerror(failure_errno));
}

static const struct {
    const char *faults;
    const char *profile; // the only one left
    int failure_errno;   // why it could not grow, or zero
} survivable[] = {
    {"chdir", PROFILE, 0},
    {"file_size", PROFILE, EFBIG},
    {"descriptors", PROFILE, EMFILE},
    {"uid", PROFILE, EACCES},
    {"then uid", PROFILE, 0},
    {"chroot", PROFILE, ENOENT},
    {"then chroot", PROFILE, 0},
    {"libc_uid", PROFILE, 0},
    {"libc_chroot", PROFILE, 0},
    {"delete", PROFILE, 0},
    {"then delete", PROFILE, 0},
    {"replace", "profiles/a.1.heap", 0},
    {"rename", "profiles/b.heap", 0},
    {"then rename", "profiles/b.heap", 0},
    {"rename then rename_directory", "moved/b.heap", 0},
    {"rename_directory", "moved/a.heap", 0},
    {"close_stderr", PROFILE, 0},
};

START_TEST(totals_survive_a_fault_in_one_profile) {
    shell_ok("mkdir -p profiles jail/$PWD/profiles && touch other");
    struct outcome outcome = shell(HOST "%s", survivable[_i].faults);
    if (outcome.status == NOT_ALLOWED_STATUS) {
        printf("skipped \"%s\": this user may not do that\n", survivable[_i].faults);
        return;
    }
    assert_unharmed(outcome, NULL);
    ck_assert_str_eq(shell_ok("find . -name '*.heap' -size +0 -printf %%P"),
                     survivable[_i].profile);
    chmod(survivable[_i].profile, 0600);
    assert_whole(survivable[_i].profile, survivable[_i].failure_errno);
    struct stat status;
    ck_assert_int_eq(stat(survivable[_i].profile, &status), 0);
    ck_assert_int_lt(status.st_blocks * 512, 2 << 20); // no reserve is left behind
}
END_TEST

static const struct {
    const char *command;
    const char *warning;
} fatal[] = {
    {"rmdir profiles; " HOST, "no such file or directory"},
    {"rmdir profiles; " HOST "fork", "no such file or directory"},
    {"rmdir profiles; touch profiles; " HOST, "not a directory"},
    {"ulimit -f 1; " HOST, "file size limit reached"},
    {"HEAPSIEVE_LIVE=0 " HOST "descriptors", "too many open files"},
    {HOST "delete_directory", "it was deleted"},
    {HOST "then delete descriptors", "it was deleted"},
    // With nowhere to say it, nothing is said, and no signal comes of trying.
    {HOST "delete_directory close_stderr", NULL},
    {HOST "delete_directory reuse_stderr", NULL},
    {HOST "delete_directory break_stderr", NULL},
    {"rmdir profiles; " HOST "2>&-", NULL},
    {"rmdir profiles; " HOST "2>/dev/full", NULL},
    {"mkfifo pipe; exec 3<>pipe 2>pipe 3<&-; rmdir profiles; " HOST, NULL},
    {"mkfifo pipe; exec 2<>pipe; dd if=/dev/zero of=pipe oflag=nonblock status=none 2>/dev/null; "
     "rmdir profiles; " HOST,
     NULL},
    {"truncate -s 2K log; ulimit -f 1; " HOST "2>>log", NULL},
};

START_TEST(a_lost_profile_is_told_once) {
    assert_unharmed(shell("mkdir profiles; %s", fatal[_i].command), fatal[_i].warning);
    ck_assert_str_eq(shell_ok("find . -name '*.heap' -o -name data -size +0"), "");
}
END_TEST

START_TEST(a_profile_that_could_not_be_created_is_written_at_exit) {
    struct waiting_host host = start_waiting("rmdir profiles; " HOST "wait 2>err");
    clear_profiles();
    struct outcome outcome = release(host);
    outcome.err = read_file("err");
    assert_unharmed(outcome, "stays in memory");
    assert_whole(PROFILE, 0);
}
END_TEST

START_TEST(a_memory_limit_is_noticed_and_a_child_under_it_spares_its_parent) {
    clear_profiles();
    struct outcome outcome = shell(HOST "%s fork", _i ? "data" : "address_space");
    assert_unharmed(outcome, "out of memory");
    struct summary summary = summary_of(PROFILE);
    ck_assert_uint_eq(summary.header.flags & HS_FLAG_FORKED, 0);
    ck_assert_double_eq(summary.views[VIEW_TOTAL].count + (double)summary.header.dropped_samples,
                        2 * BLOCKS + 1);
    ck_assert_int_eq(summary.header.failure_errno, ENOMEM);
}
END_TEST

static struct outcome run_on_tmpfs(const char *options, const char *first) {
    return shell("mkdir -p profiles; " IN_OWN_MOUNTS "bash -c 'mount -t tmpfs -o %s none profiles; "
                 "%s; " HOST "; status=$?; cp " PROFILE " . 2>/dev/null; exit $status'",
                 options, first);
}

START_TEST(a_real_disk_may_be_read_only_or_full_or_fill_up) {
    if (!may_mount()) return;
    assert_unharmed(run_on_tmpfs("ro", "true"), "read-only file system");
    assert_unharmed(run_on_tmpfs("size=4k", "echo >profiles/filler"), "no space left");
    ck_assert_int_ne(access("a.heap", F_OK), 0);
    assert_unharmed(run_on_tmpfs("size=40k", "true"), NULL);
    assert_whole("a.heap", ENOSPC);
}
END_TEST

static struct outcome run_failing(long number, int first, int error, bool lasting) {
    return run_tampered(&(struct tampering){number, first, error, lasting, 0}, "none");
}

START_TEST(a_feigned_disk_may_be_read_only_or_full_or_odd) {
    assert_unharmed(run_failing(SYS_openat, 1, EROFS, true), "read-only file system");
    assert_unharmed(run_failing(SYS_fallocate, 1, ENOSPC, true), "no space left");
    ck_assert_str_eq(shell_ok("ls profiles"), "");
    assert_unharmed(run_failing(SYS_fallocate, 2, ENOSPC, true), NULL);
    assert_whole(PROFILE, ENOSPC);
    const int harmless[] = {EOPNOTSUPP, ENOSYS, EINTR};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        assert_unharmed(run_failing(SYS_fallocate, 2, harmless[i], harmless[i] != EINTR), NULL);
        assert_whole(PROFILE, 0);
    }
}
END_TEST

// Parent and child may each write a line, and must unless their blocks are accounted for.
static void check_tampered(struct outcome outcome, const struct tampering *tampering) {
    const char *const paths[] = {PROFILE, "profiles/a.1.heap", "profiles/a.2.heap"};
    int whole[2] = {0}, lines = count_lines(outcome.err);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (access(paths[i], F_OK) != 0) continue;
        struct summary summary = summary_of(paths[i]);
        bool is_child = summary.header.flags & HS_FLAG_FORKED;
        double blocks = summary.views[VIEW_LIVE].count + (double)summary.header.dropped_samples;
        ck_assert_msg(blocks == (is_child ? CHILD_BLOCKS : BLOCKS) && summary.header.end &&
                          !whole[is_child]++,
                      "call %d (number %ld) left %s with %.0f blocks", tampering->first,
                      tampering->hit, paths[i], blocks);
    }
    ck_assert_msg(outcome.status == HOST_STATUS && strcmp(outcome.out, HOST_OUTPUT) == 0 &&
                      lines <= 1 + tampering->lasting && (lines || (whole[0] && whole[1])),
                  "call %d (number %ld) gave status %d, %d profiles and: %s", tampering->first,
                  tampering->hit, outcome.status, whole[0] + whole[1], outcome.err);
}

START_TEST(each_system_call_may_fail_once_or_for_good) {
    struct tampering tampering = {.error = _i ? EPERM : ENOMEM, .lasting = _i};
    do {
        tampering.first++;
        check_tampered(run_tampered(&tampering, "fork"), &tampering);
    } while (tampering.hit >= 0);
    ck_assert_int_gt(tampering.first, 50);
}
END_TEST

START_TEST(a_scribbled_profile_does_not_harm_its_host) {
    struct waiting_host host = start_waiting(HOST "wait fork 2>err");
    uint64_t noise[2048], seed = (uint64_t)_i;
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        noise[i] = _i < 2 ? -(uint64_t)_i : hs_random(&seed);
    size_t spared = _i % 4 == 3 ? HS_HEADER_BYTES : 0;
    int descriptor = open(PROFILE, O_WRONLY | O_CLOEXEC);
    ck_assert_int_gt(pwrite(descriptor, noise, sizeof noise - spared, (off_t)spared), 0);
    struct outcome outcome = release(host);
    outcome.err = read_file("err");
    assert_unharmed(outcome, NULL);
    ck_assert_int_eq(shell("$HEAPSIEVE report " PROFILE).status, 2);
}
END_TEST

START_TEST(an_existing_file_or_link_is_left_alone) {
    shell_ok("mkdir profiles; echo mine >" PROFILE "; ln -s ../target profiles/a.1.heap");
    assert_unharmed(shell(HOST), NULL);
    ck_assert_str_eq(shell_ok("cat " PROFILE "; ls"), "mine\nprofiles\n");
    assert_whole("profiles/a.2.heap", 0);
}
END_TEST

START_TEST(a_directory_named_after_the_process_is_created) {
    assert_unharmed(shell(PROFILED "HEAPSIEVE_OUTPUT=%%e/%%p/a.heap $HOSTS/faults_host"), NULL);
    assert_whole(shell_ok("printf %%s faults_host/*/a.heap"), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, totals_survive_a_fault_in_one_profile, 0, COUNT_OF(survivable));
    tcase_add_loop_test(tests, a_lost_profile_is_told_once, 0, COUNT_OF(fatal));
    tcase_add_test(tests, a_profile_that_could_not_be_created_is_written_at_exit);
    tcase_add_loop_test(tests, a_memory_limit_is_noticed_and_a_child_under_it_spares_its_parent, 0,
                        2);
    tcase_add_test(tests, a_real_disk_may_be_read_only_or_full_or_fill_up);
    tcase_add_test(tests, a_feigned_disk_may_be_read_only_or_full_or_odd);
    tcase_add_loop_test(tests, each_system_call_may_fail_once_or_for_good, 0, 2);
    tcase_add_loop_test(tests, a_scribbled_profile_does_not_harm_its_host, 0, 8);
    tcase_add_test(tests, an_existing_file_or_link_is_left_alone);
    tcase_add_test(tests, a_directory_named_after_the_process_is_created);
}
