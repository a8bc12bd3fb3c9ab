// A pid names the profile of a running process, or brings an error that says why it has none.
#include "report/load/targets.h"
#include "tests/faults/kit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAITING "exec " PROFILED "$HOSTS/ends_host wait"

static json_t *assert_running(int pid) {
    json_t *report = report_of(formatted("%d", pid));
    ck_assert_str_eq(string_at(report, "process.ended"), "running");
    ck_assert_double_ge(number_at(report, "totals.live_bytes"), BLOCKS * BLOCK_BYTES);
    return report;
}

static void assert_refused(int pid, const char *reason) {
    struct outcome outcome = shell("$HEAPSIEVE report %d", pid);
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, reason);
}

START_TEST(a_running_or_stopped_process_is_read) {
    struct waiting_host host = start_waiting(WAITING);
    assert_sum(assert_running(host.pid), "allocate_at", "live.count", BLOCKS);
    kill(host.pid, SIGSTOP);
    ck_assert_int_eq(waitpid(host.pid, NULL, WUNTRACED), host.pid);
    assert_running(host.pid);
    kill(host.pid, SIGCONT);
    ck_assert_int_eq(release(host).status, 0);
}
END_TEST

START_TEST(a_profile_named_twice_is_loaded_once_and_knows_its_pid) {
    struct waiting_host host = start_waiting(WAITING);
    struct targets targets = {0};
    struct profile_file file;
    ck_assert(targets_add(&targets, "profiles") &&
              targets_add(&targets, formatted("%d", host.pid)));
    ck_assert_uint_eq(targets.paths.count, 1);
    ck_assert(targets_open(&targets, 0, &file));
    ck_assert_uint_eq(file.live_pid, host.pid);
    release(host);
}
END_TEST

START_TEST(a_process_whose_main_thread_has_ended_is_read) {
    struct waiting_host host = start_waiting(WAITING "_in_thread");
    assert_running(host.pid);
    release(host);
}
END_TEST

START_TEST(a_renamed_profile_is_found_and_a_deleted_one_with_privilege) {
    struct waiting_host host = start_waiting(WAITING);
    shell_ok("mv " PROFILE " $'odd \\n name'");
    assert_running(host.pid);
    shell_ok("rm odd*");
    if (shell("set -- /proc/%d/map_files/*; head -c1 $1", host.pid).status == 0) {
        assert_running(host.pid);
    } else {
        assert_refused(host.pid, "(deleted), which only root can reach");
    }
    release(host);
}
END_TEST

// The pid differs in there too, and outside another profile has the same path.
START_TEST(a_process_in_a_container_is_read) {
    if (!may_mount()) return;
    struct waiting_host host = start_waiting("exec " IN_OWN_MOUNTS "--pid --fork bash -c "
                                             "'mount -t tmpfs none profiles && " WAITING "'");
    ck_assert_int_eq(host.pid, 1);
    shell(PROFILED "true");
    int pid = (int)strtol(
        shell_ok("grep -ls '^PPid:.%d$' /proc/[0-9]*/status | cut -d/ -f3", host.child), NULL, 10);
    assert_contains(string_at(assert_running(pid), "process.profile"), "/root/");
    release(host);
}
END_TEST

static const struct {
    const char *command;
    const char *reason;
} without_file[] = {
    {"exec $HOSTS/ends_host wait", "does not have libheapsieve.so loaded"},
    {"HEAPSIEVE_LIVE=off " WAITING, "HEAPSIEVE_LIVE is 0"},
    {WAITING "_in_fork", "forked child with no profile yet"},
    {WAITING "_in_clone", "forked child with no profile yet"},
    {"HEAPSIEVE_CHILDREN=0 " WAITING "_in_fork", "HEAPSIEVE_CHILDREN=0"},
    {"rmdir profiles; " WAITING " 2>/dev/null", "no profile on disk"},
};

START_TEST(a_process_without_a_file_is_explained) {
    struct waiting_host host = start_waiting(without_file[_i].command);
    assert_refused(host.pid, without_file[_i].reason);
    release(host);
}
END_TEST

START_TEST(a_number_may_be_a_dead_process_or_none_or_a_file) {
    struct waiting_host host = start_waiting(WAITING);
    siginfo_t info;
    kill(host.pid, SIGKILL);
    ck_assert_int_eq(waitid(P_PID, host.pid, &info, WEXITED | WNOWAIT), 0);
    assert_refused(host.pid, "has ended");
    release(host);
    assert_refused(99999999, "neither a file nor a running process");
    shell_ok("mv " PROFILE " 99999999");
    ck_assert_str_eq(string_at(report_of("99999999"), "process.ended"), "abrupt");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_running_or_stopped_process_is_read);
    tcase_add_test(tests, a_profile_named_twice_is_loaded_once_and_knows_its_pid);
    tcase_add_test(tests, a_process_whose_main_thread_has_ended_is_read);
    tcase_add_test(tests, a_renamed_profile_is_found_and_a_deleted_one_with_privilege);
    tcase_add_test(tests, a_process_in_a_container_is_read);
    tcase_add_loop_test(tests, a_process_without_a_file_is_explained, 0, COUNT_OF(without_file));
    tcase_add_test(tests, a_number_may_be_a_dead_process_or_none_or_a_file);
}
