// A pid names the profile of a running process, or brings an error that says why it has none.
#include "report/load/selection.h"
#include "tests/faults/kit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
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

static bool take_pid(const struct profile_file *file, void *pid) {
    *(uint32_t *)pid = file->live_pid;
    return true;
}

START_TEST(a_profile_named_twice_is_loaded_once_and_knows_its_pid) {
    struct waiting_host host = start_waiting(WAITING);
    struct targets targets = {0};
    struct omissions omissions;
    uint32_t pid = 0;
    ck_assert(targets_add(&targets, "profiles") &&
              targets_add(&targets, formatted("%d", host.pid)));
    ck_assert_uint_eq(targets.paths.count, 1);
    ck_assert(select_profiles(&targets, take_pid, &pid, &omissions));
    ck_assert_uint_eq(pid, host.pid);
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

static int outer_pid(struct waiting_host host) {
    return (int)strtol(
        shell_ok("grep -ls '^PPid:.%d$' /proc/[0-9]*/status | cut -d/ -f3", host.child), NULL, 10);
}

static const char *end_of(const char *target) {
    return string_at(report_of(target), "process.ended");
}

// The pid differs in there too, and outside another profile has the same path.
START_TEST(a_process_in_a_container_is_read) {
    if (!may_mount()) return;
    struct waiting_host host = start_waiting("exec " IN_OWN_MOUNTS "--pid --fork bash -c "
                                             "'mount -t tmpfs none profiles && " WAITING "'");
    ck_assert_int_eq(host.pid, 1);
    shell(PROFILED "true");
    assert_contains(string_at(assert_running(outer_pid(host)), "process.profile"), "/root/");
    release(host);
}
END_TEST

#define OVERLAY                                                                                \
    "mount -t tmpfs none layers && (cd layers && mkdir low up work) && mount -t overlay none " \
    "-o lowerdir=layers/low,upperdir=layers/up,workdir=layers/work profiles"

START_TEST(a_profile_on_overlayfs_in_a_container_is_running) {
    if (!may_mount()) return;
    if (shell("mkdir layers profiles; " IN_OWN_MOUNTS "bash -c '" OVERLAY "'").status != 0) {
        printf("skipped %s: this user cannot mount an overlay\n", tcase_name());
        return;
    }
    struct waiting_host host =
        start_waiting("exec " IN_OWN_MOUNTS "--pid --fork bash -c '" OVERLAY " && " WAITING "'");
    int pid = outer_pid(host);
    assert_running(pid);
    char *directory = formatted("/proc/%d/cwd/profiles", pid);
    ck_assert_str_eq(end_of(directory), "running");
    assert_contains(shell_ok("$HEAPSIEVE control %d stop", pid), "sampling is off");
    assert_contains(shell_ok("$HEAPSIEVE control %s start", directory), "sampling is on");
    assert_contains(shell_ok("$HEAPSIEVE top %d --delay 0.01", pid), "running");
    shell_ok("cd %s; cp a.heap copy", directory);
    ck_assert_str_eq(end_of(formatted("%s/copy", directory)), "abrupt");
    release(host);
}
END_TEST

// Leaves the profile of a killed process, and maps it with no lock, as under a seccomp filter.
static struct hs_header *map_killed_profile(void) {
    clear_profiles();
    shell(PROFILED "$HOSTS/ends_host kill");
    int descriptor = open(PROFILE, O_RDWR);
    void *header = mmap(NULL, HS_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    ck_assert(header != MAP_FAILED && madvise(header, HS_HEADER_BYTES, MADV_DONTFORK) == 0);
    close(descriptor);
    return header;
}

// No process has the profile's pid, as none has for a reader in another pid namespace.
START_TEST(a_writer_that_has_no_lock_and_cannot_be_seen_is_running) {
    const char *reader = "$HEAPSIEVE";
    if (!strstr("tmpfs\n ext2/ext3\n xfs\n btrfs\n", shell_ok("stat -fc %%T .")) ||
        (_i && shell("setpriv --bounding-set -lease chown 1 .").status != 0)) {
        printf("skipped %s: it needs leases, and then root\n", tcase_name());
        return;
    }
    struct hs_header *header = map_killed_profile();
    if (_i) {
        shell_ok("chown 65534 " PROFILE);
        reader = "setpriv --bounding-set -lease $HEAPSIEVE";
    }
    assert_contains(shell_ok("%s report " PROFILE, reader), ", running");
    shell_ok("%s control " PROFILE " stop", reader);
    ck_assert(header->is_stopped);
    munmap(header, HS_HEADER_BYTES);
    assert_contains(shell_ok("%s report " PROFILE, reader), "ended abruptly");
}
END_TEST

// strace holds the reader up after each fcntl, so that it has its lease when the others come.
START_TEST(a_lease_misleads_no_reader_and_its_break_kills_none) {
    munmap(map_killed_profile(), HS_HEADER_BYTES);
    char *said = shell_ok("strace -o trace -e trace=fcntl -e inject=fcntl:delay_exit=600000:when=2 "
                          "$HEAPSIEVE report " PROFILE
                          " & until grep -q \"LEASE.*:$(stat -c %%i " PROFILE ") \" /proc/locks || "
                          "! kill -0 $!; do sleep 0.01; done; $HEAPSIEVE report " PROFILE
                          " >other; : >>" PROFILE "; wait $!");
    assert_contains(said, "ended abruptly");
    assert_contains(read_file("other"), "ended abruptly");
}
END_TEST

// A copy with the notice stands in for the file, and the process maps none.
START_TEST(a_process_that_left_its_file_is_found_and_cannot_be_controlled) {
    struct waiting_host host = start_waiting("HEAPSIEVE_LIVE=0 " WAITING);
    shell("HEAPSIEVE_OUTPUT=killed " EXACT
          " LD_PRELOAD=$LIBRARY $HOSTS/ends_host kill; mv killed " PROFILE);
    struct hs_header header = summary_of(PROFILE).header;
    header.pid = (uint32_t)host.pid;
    header.notices |= HS_NOTICE_LEFT_FILE;
    int descriptor = open(PROFILE, O_WRONLY);
    ck_assert_int_eq(write(descriptor, &header, sizeof header), sizeof header);
    close(descriptor);
    assert_contains(notices_of(assert_running(host.pid)), "nearly full");
    ck_assert_str_eq(end_of(PROFILE), "running");
    for (int i = 0; i < 2; i++) {
        struct outcome outcome =
            shell("$HEAPSIEVE control %s stop", i ? PROFILE : formatted("%d", host.pid));
        ck_assert_int_eq(outcome.status, 2);
        assert_contains(outcome.err, "nearly full");
    }
    kill(host.pid, SIGKILL);
    release(host);
    ck_assert_str_eq(end_of(PROFILE), "abrupt");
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
    tcase_add_test(tests, a_profile_on_overlayfs_in_a_container_is_running);
    tcase_add_loop_test(tests, a_writer_that_has_no_lock_and_cannot_be_seen_is_running, 0, 2);
    tcase_add_test(tests, a_lease_misleads_no_reader_and_its_break_kills_none);
    tcase_add_test(tests, a_process_that_left_its_file_is_found_and_cannot_be_controlled);
    tcase_add_loop_test(tests, a_process_without_a_file_is_explained, 0, COUNT_OF(without_file));
    tcase_add_test(tests, a_number_may_be_a_dead_process_or_none_or_a_file);
}
