// prune deletes what its limits call for, and nothing that may run or is no profile.
#include "tests/report/builder.h"
#include "tests/serve/keeping.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static void save_days_old(const char *path, int days) {
    struct hs_header *profile = new_profile("app", "");
    profile->started_unix_ns = (uint64_t)(time(NULL) - days * 86400L) * 1000000000;
    save_profile(profile, path);
    shell_ok("touch -d '%d days ago' %s", days, path);
}

static void save_three(void) {
    shell_ok("mkdir d");
    save_days_old("d/c.heap", 9);
    save_days_old("d/unnamed", 6);
    save_days_old("d/a.heap", 1);
}

START_TEST(age_and_size_take_the_oldest) {
    save_three();
    assert_contains(keeping("prune -n d"), "would delete d/c.heap\nd: would delete 1 of 3");
    assert_contains(keeping("prune d"), "deleted d/c.heap\nd: deleted 1 of 3");
    assert_contains(keeping("prune d --max-size $(du -cB1 d/* | tail -1 | cut -f1)"), "deleted 0 ");
    assert_contains(keeping("prune d --max-size $(du -B1 d/a.heap | cut -f1)"),
                    "deleted d/unnamed\nd: deleted 1 of 2");
    ck_assert_str_eq(keeping("prune d --max-age 25h >&2; ls -A d"), "a.heap\n");
    ck_assert_str_eq(keeping("prune d --max-age 23h >&2; ls -A d"), "");
}

// A store through a mapping does not change the time of a file on tmpfs.
START_TEST(the_last_record_counts_as_a_change) {
    assert_contains(keeping("ended a; touch -d '9 days ago' d/a.heap; prune d"), "deleted 0 of 1");
}

static const char *const mistakes[][2] = {
    {"", "needs a directory"},           {"d typo", "cannot prune typo: No such"},
    {"d/c.heap", "Not a directory"},     {"d --max-age 7", "not a time with a unit"},
    {"d --max-size lots", "not a size"},
};

START_TEST(a_mistake_deletes_nothing) {
    save_three();
    struct outcome outcome = shell("$HEAPSIEVE prune %s", mistakes[_i][0]);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, mistakes[_i][1]);
    ck_assert_int_eq(count_lines(shell_ok("ls d")), 3);
}

START_TEST(only_profiles_go) {
    char *out = keeping("ended a; mv d/a.heap outside; ln -s ../outside d/link.heap\n"
                        "ended a; ln d/a.heap pinned; mkdir d/sub.heap; ended sub.heap/a\n"
                        "mkfifo d/pipe.heap; : >d/empty.heap; seq 9999 >d/text.heap\n"
                        "head -c 2100 outside >d/cut.heap; before=$(find . | sort)\n"
                        "ended $'odd\\e[1m\\nname'; prune d --max-age 0\n"
                        "[[ $(find . | sort) == \"$before\" ]]");
    assert_contains(out, "deleted d/odd\\x1b[1m\\x0aname.heap\n");
    assert_contains(out, "kept d/a.heap: it has another hard link");
    assert_contains(out, "kept d/text.heap: it is not a heapsieve profile");
    assert_contains(out, "kept d/cut.heap: it is cut off");
}

START_TEST(snapshots_stay_unless_run_made_them) {
    char *out = keeping("$HEAPSIEVE run -o d/run.heap ls >&2; $HEAPSIEVE snapshot d -o d/mine\n"
                        "head -c -1 d/run.heap >d/cut.heap; prune d --max-age 0");
    assert_contains(out, "kept d/cut.heap: it is cut off");
    assert_contains(out, "deleted d/run.heap");
    assert_contains(out, "kept d/mine: it is a snapshot");
    assert_contains(keeping("prune d --max-age 0 --snapshots"), "deleted d/mine");
}

static const struct {
    const char *name, *start, *pruner;
} placements[] = {
    {"plain", "start a", ""},
    {"stopped", "start a; kill -STOP $pid", ""},
    {"renamed", "start b; mv d/b.heap d/a.heap", ""},
    {"in a container", "start a " IN_CONTAINER "--kill-child", ""},
    {"seen from a container", "start a", IN_CONTAINER},
};

START_TEST(a_running_process_keeps_its_profile) {
    if (strstr(placements[_i].name, "container") && !has_containers()) return;
    char *out = shell_ok("%s%s; trap 'kill -KILL $pid' ERR; settle d/*; cp d/a.heap before\n"
                         "%s$HEAPSIEVE prune d --max-size 0 2>&1 || echo status $?\n"
                         "cmp before d/a.heap; die; trap - ERR\n"
                         "await 'settle -c d/*; prune d --max-size 0 >last'; cat last",
                         KEEPING, placements[_i].start, placements[_i].pruner);
    assert_contains(out, "kept 1 still running\nheapsieve: d is still above --max-size\nstatus 1");
    assert_contains(out, "deleted d/a.heap");
}

// Neither a lock nor a lease tells there.
START_TEST(on_overlayfs_what_is_out_of_sight_stays) {
    if (!has_containers()) return;
    FILE *script = fopen("script", "we");
    fputs(KEEPING "mkdir l; mount -t tmpfs none l; mkdir l/{low,up,work}\n"
                  "mount -t overlay none -o lowerdir=l/low,upperdir=l/up,workdir=l/work d ||\n"
                  "    exit 77\n"
                  "start a; settle d/*; prune d --max-age 0\n"
                  "unshare -pf --mount-proc $HEAPSIEVE prune d --max-age 0\n"
                  "die; settle d/a.heap; prune d --max-age 0",
          script);
    fclose(script);
    struct outcome outcome = shell(IN_CONTAINER "bash script");
    if (outcome.status == 77) {
        printf("skipped %s: this user cannot mount an overlay\n", tcase_name());
        return;
    }
    assert_contains(outcome.out, "kept 1 still running\nkept d/a.heap: whether its process runs");
    assert_contains(outcome.out, "deleted d/a.heap");
}

// strace stops the process between giving the file its name and opening it again.
START_TEST(a_profile_that_is_being_created_stays) {
    char *out = keeping(
        "strace -o trace -e trace=linkat,close -E HEAPSIEVE_OUTPUT=d/a.heap -E LD_PRELOAD=$LIBRARY "
        "ls; rm d/a.heap; count=$(sed /^linkat/q trace | grep -c ^close)\n"
        "strace -Do trace -e inject=close:signal=STOP:when=$((count + 1)) "
        "-E HEAPSIEVE_OUTPUT=d/a.heap -E LD_PRELOAD=$LIBRARY ls & pid=$!\n"
        "trap die EXIT; await 'grep -q \"stopped by\" trace'; settle d/a.heap; prune d --max-age "
        "0");
    assert_contains(out, "kept d/a.heap: whether its process runs");
}

// strace holds prune just before it takes the name away.
START_TEST(a_file_that_takes_a_profiles_name_stays) {
    char *out = keeping("ended a; echo precious >notes\n"
                        "strace -o trace -e inject=renameat2:delay_enter=500ms:when=1 "
                        "$HEAPSIEVE prune d --max-age 0 & await 'grep -qs ^renameat2 trace'\n"
                        "mv notes d/a.heap; wait; ls -A d; cat d/a.heap");
    assert_contains(out, "deleted 0 of 1");
    assert_contains(out, "\na.heap\nprecious\n");
}

START_TEST(what_cannot_be_deleted_is_named) {
    if (!has_containers()) return;
    struct outcome outcome =
        shell("%sended a; " IN_CONTAINER "sh -c 'mount -B -r d d; $HEAPSIEVE prune d --max-age 0'",
              KEEPING);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.err, "cannot delete d/a.heap: Read-only file system");
}

START_TEST(a_worker_that_dropped_root_leaves_little) {
    if (geteuid() != 0) return;
    char *out =
        keeping("HEAPSIEVE_OUTPUT=d/a.heap LD_PRELOAD=$LIBRARY setpriv --reuid 65534 "
                "--no-new-privs env -i 2>/dev/null; rm -f d/a.*.heap\n"
                "(( $(stat -c %s d/a.heap) > 4 << 20 && $(du -k d/a.heap | cut -f1) < 256 ))\n"
                "$HEAPSIEVE report d --format json >before; prune d\n"
                "(( $(stat -c %s d/a.heap) < 64 << 10 ))\n"
                "$HEAPSIEVE report d --format json | cmp - before");
    assert_contains(out, "cut the unused end off 1");
}

#define SHORT "HEAPSIEVE_MIN_LIFETIME=10m HEAPSIEVE_OUTPUT=d/%e.%p.heap LD_PRELOAD=$LIBRARY "

START_TEST(a_short_process_leaves_a_file_only_if_it_matters) {
    ck_assert_str_eq(keeping(SHORT "bash -c 'ls / | sort; (echo); exec env ls' >/dev/null\n"
                                   "HEAPSIEVE_LIVE=0 " SHORT "ls >/dev/null; ls -A d"),
                     "");
    ck_assert_str_eq(keeping(SHORT "ls absent || :\n" SHORT "bash -c 'kill -KILL $$' || :\n" SHORT
                                   "dd if=/dev/zero of=/dev/null bs=20M count=1\n" SHORT
                                   "HEAPSIEVE_MIN_LIFETIME=1ms sleep 0.02; ls d | cut -d. -f1"),
                     "bash\ndd\nls\nsleep\n");
    assert_contains(notices_of(report_of("d")), "left no profile, and is in no figure");
    assert_lacks(notices_of(report_of("d/dd.*")), "left no profile");
    ck_assert_int_eq(shell("$HEAPSIEVE report d --fail-above 1G").status, 2);
}

START_TEST(a_run_says_that_it_left_short_processes_out) {
    struct outcome run = shell("$HEAPSIEVE run --min-lifetime 10m -o d/ bash -c 'ls; exit 3'");
    assert_contains(run.err, "left no profile, and is in no figure");
    shell_ok("$HEAPSIEVE snapshot d -o saved");
    assert_contains(notices_of(report_of("saved")), "left no profile, and is in no figure");
    assert_contains(shell("$HEAPSIEVE run --min-lifetime 10m ls").err, "--min-lifetime");
}

START_TEST(a_failed_exec_gets_its_profile_back) {
    ck_assert_str_eq(keeping(SHORT "bash -O execfail -c 'exec /; exit 1' || :; ls d | cut -d. -f1"),
                     "bash\n");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, age_and_size_take_the_oldest);
    tcase_add_test(tests, the_last_record_counts_as_a_change);
    add_rows(tests, a_mistake_deletes_nothing, sizeof mistakes / sizeof *mistakes, mistakes[_i][1]);
    tcase_add_test(tests, only_profiles_go);
    tcase_add_test(tests, snapshots_stay_unless_run_made_them);
    add_rows(tests, a_running_process_keeps_its_profile, sizeof placements / sizeof *placements,
             placements[_i].name);
    tcase_add_test(tests, on_overlayfs_what_is_out_of_sight_stays);
    tcase_add_test(tests, a_profile_that_is_being_created_stays);
    tcase_add_test(tests, a_file_that_takes_a_profiles_name_stays);
    tcase_add_test(tests, what_cannot_be_deleted_is_named);
    tcase_add_test(tests, a_worker_that_dropped_root_leaves_little);
    tcase_add_test(tests, a_short_process_leaves_a_file_only_if_it_matters);
    tcase_add_test(tests, a_run_says_that_it_left_short_processes_out);
    tcase_add_test(tests, a_failed_exec_gets_its_profile_back);
}
