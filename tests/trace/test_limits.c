// The clone, the limits that forbid one, and refusals.
#include "report/trace/headroom.h"
#include "tests/trace/target.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { NOBODY = 65534 };

static int watch_for_children(int unused) {
    board->is_ready = !unused;
    while (!board->must_end && waitpid(-1, NULL, WNOHANG) < 0) usleep(200);
    return !board->must_end;
}

START_TEST(a_clone_is_unseen_and_leaves_nothing) {
    grow_large();
    pid_t pid = start_target(watch_for_children, 0);
    struct image image;
    freeze(pid, &image);
    ck_assert_str_eq(shell_ok("cd /proc/%d; ls fd; cat comm oom_score_adj", child_of(pid)),
                     "heapsieve-clone\n1000\n");
    // Reading it must not undo the sharing of its pages.
    char page[4096];
    for (size_t i = 0; i < image.regions.count; i++) {
        const struct region *region = &image.regions.items[i];
        for (uint64_t at = region->start; region->is_writable && at < region->end;
             at += sizeof page)
            image_read(&image, at, page, sizeof page);
    }
    shell_ok("awk '/^Private_Dirty/ {exit $2 > 1000}' /proc/%d/smaps_rollup", child_of(pid));
    ck_assert(image_release(&image));
    ck_assert_int_eq(child_of(pid), 0);
    end_target(pid);
}

START_TEST(a_killed_clone_spoils_the_image) {
    grow_large();
    pid_t pid = start_target(watch_for_children, 0);
    struct image image;
    freeze(pid, &image);
    pid_t clone = child_of(pid);
    ck_assert_int_gt(clone, 0);
    kill(clone, SIGKILL);
    AWAIT(state_of(clone) == 'Z');
    ck_assert(!image_read_word(&image, (uintptr_t)&board, &(uint64_t){0}));
    ck_assert(!image_release(&image));
    ck_assert_int_eq(child_of(pid), 0);
    end_target(pid);
}

static void assert_notice(pid_t pid, const char *part, bool is_held) {
    struct image image;
    freeze(pid, &image);
    ck_assert_int_eq(image.notices.count, 1);
    assert_contains(image.notices.items[0], part);
    ck_assert_int_eq(state_of(pid) == 't', is_held);
    ck_assert(image_release(&image));
}

static int forbid_forks(int unused) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules});
    return idle(unused);
}

START_TEST(a_filtered_process_is_read_stopped) {
    grow_large();
    pid_t pid = start_target(forbid_forks, 0);
    assert_notice(pid, "seccomp", true);
    end_target(pid);
}

static int share_much(int bytes) {
    return idle(mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED);
}

START_TEST(much_shared_memory_is_read_as_it_changes) {
    pid_t pid = start_target(share_much, 20 << 20);
    assert_notice(pid, "of shared memory was read while the process ran", false);
    end_target(pid);
}

// Unless we are root, this takes a user namespace.
static bool enter_namespaces(int kinds) {
    return !unshare(kinds) || !unshare(kinds | CLONE_NEWUSER);
}

static int run_as_init(int unused) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS) && !enter_namespaces(CLONE_NEWPID))
        return idle(unused);
    int status;
    if (!fork()) return watch_for_children(unused);
    wait(&status);
    return status != 0;
}

START_TEST(a_containers_init_is_cloned_but_not_its_parent) {
    grow_large();
    pid_t pid = start_target(run_as_init, 0), init = child_of(pid);
    if (init) {
        struct image image;
        freeze(init, &image);
        ck_assert_int_gt(child_of(init), 0);
        ck_assert(image_release(&image));
        ck_assert_int_eq(child_of(init), 0);
        assert_notice(pid, "another pid namespace", true);
    }
    end_target(pid);
}

START_TEST(short_memory_forbids_a_clone_and_then_a_scan) {
    grow_large();
    shell_ok("echo 'MemAvailable: 80000 kB' >meminfo");
    if (!enter_namespaces(CLONE_NEWNS)) return;
    ck_assert(!mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL));
    ck_assert(!mount("meminfo", "/proc/meminfo", NULL, MS_BIND, NULL));
    pid_t pid = start_target(idle, 0);
    assert_notice(pid, "past its memory limit", true);
    shell_ok("echo 'MemAvailable: 10240 kB' >meminfo");
    assert_contains(refusal_of(pid), "MiB is left under the memory limit");
    end_target(pid);
}

START_TEST(the_tightest_limit_counts) {
    shell_ok("mkdir -p self 7 8 9 sys/vm v1/job v2/a/b; echo 2 >sys/vm/overcommit_memory;"
             "printf 'MemAvailable: 900 kB\\nCommitLimit: 50 kB\\nCommitted_AS: 30 kB\\n' >meminfo;"
             "printf '%%s\\n' '1 0 0:1 /pod v1 rw - cgroup cgroup rw,memory' "
             "  '2 0 0:2 / v2 rw shared:1 - cgroup2 none rw' >self/mountinfo;"
             "echo 0::/a/b >7/cgroup; printf '4:memory:/pod/job\\n0::/\\n' >8/cgroup;"
             "echo 0::/../elsewhere >9/cgroup;"
             "cd v1; echo 700 >job/memory.limit_in_bytes; echo 100 >job/memory.usage_in_bytes;"
             "cd ../v2/a; echo max >b/memory.max; echo 5000 >memory.max; echo 4000 >memory.current;"
             "echo 'inactive_file 300' >memory.stat; echo 9 >b/pids.max; echo 6 >b/pids.current");
    struct headroom room = headroom_of(".", 7);
    ck_assert(room.memory_bytes == 1300 && room.tasks == 3 && room.committed_bytes == 20 << 10);
    ck_assert(!room.is_partial);
    ck_assert_int_eq(headroom_of(".", 8).memory_bytes, 600);
    room = headroom_of(".", 9);
    ck_assert(room.is_partial && room.memory_bytes == 900 << 10);
}

static int be_traced(int unused) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    return idle(unused);
}

static int be_undumpable(int unused) {
    prctl(PR_SET_DUMPABLE, 0);
    return idle(unused);
}

START_TEST(a_refusal_names_its_cause) {
    assert_contains(refusal_of(getpid()), "is this command");
    pid_t pid = start_target(be_traced, 0);
    assert_contains(refusal_of(pid), formatted("traced by test_limits (pid %d)", getpid()));
    board->must_end = true;
    AWAIT(state_of(pid) == 'Z');
    assert_contains(refusal_of(pid), "zombie");
    end_target(pid);
    assert_contains(refusal_of(pid), "there is no process");
    if (!getuid()) {
        pid = start_target(idle, 0);
        ck_assert(!setresuid(NOBODY, NOBODY, 0));
        assert_contains(refusal_of(pid),
                        "another user. Run heapsieve as root, or with CAP_SYS_PTRACE");
        end_target(pid);
        ck_assert(!setresuid(NOBODY, NOBODY, NOBODY));
    }
    pid = start_target(be_undumpable, 0);
    assert_contains(refusal_of(pid), "not dumpable");
    end_target(pid);
}

static int run_32_bits(int unused) {
    board->is_ready = true;
    return execl("./pause32", "pause32", NULL) + unused;
}

START_TEST(a_32_bit_program_is_refused) {
    shell_ok("echo '.globl _start; _start: mov $29, %%eax; int $0x80' | as --32 -o a.o && ld -m "
             "elf_i386 a.o -o pause32");
    pid_t pid = start_target(run_32_bits, 0);
    AWAIT(strchr("SZ", state_of(pid)));
    // Not every kernel runs one.
    if (state_of(pid) == 'S') assert_contains(refusal_of(pid), "not a 64-bit x86 program");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_clone_is_unseen_and_leaves_nothing);
    tcase_add_test(tests, a_killed_clone_spoils_the_image);
    tcase_add_test(tests, a_filtered_process_is_read_stopped);
    tcase_add_test(tests, much_shared_memory_is_read_as_it_changes);
    tcase_add_test(tests, a_containers_init_is_cloned_but_not_its_parent);
    tcase_add_test(tests, short_memory_forbids_a_clone_and_then_a_scan);
    tcase_add_test(tests, the_tightest_limit_counts);
    tcase_add_test(tests, a_refusal_names_its_cause);
    tcase_add_test(tests, a_32_bit_program_is_refused);
}
