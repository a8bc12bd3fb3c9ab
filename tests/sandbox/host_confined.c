// Confines itself in the way that its argument names, then calls `branch` once and says "done".
#include "tests/hosts/modes.h"
#include "tests/sandbox/branch.h"
#include "tests/sandbox/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { HEAP_BYTES = 4 << 20, BUSY_THREADS = 3, BUSY_ROUNDS = 2000 };

static struct filter filter;

// So that the allocator itself needs no system call later.
static void grow_heap(void) {
    REQUIRE(mallopt(M_MMAP_THRESHOLD, 2 * HEAP_BYTES) && mallopt(M_TRIM_THRESHOLD, INT_MAX));
    free(malloc(HEAP_BYTES));
}

SITE static void confined_work(void) {
    branch(LEVELS);
    REQUIRE(write(STDOUT_FILENO, "done\n", 5) == 5);
}

static void work_and_exit(void) {
    confined_work();
    exit(0);
}

static struct sock_fprog *write_and_exit_or(uint32_t action) {
    grow_heap();
    on_call(&filter, SYS_write, ALLOW);
    on_call(&filter, SYS_exit_group, ALLOW);
    return otherwise(&filter, action);
}

static void by_prctl(void) {
    install(write_and_exit_or(KILL));
    work_and_exit();
}

static void by_raw_prctl(void) {
    REQUIRE(syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, write_and_exit_or(KILL)) == 0);
    work_and_exit();
}

static void by_seccomp(void) {
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, write_and_exit_or(KILL)) == 0);
    work_and_exit();
}

static void by_libseccomp(void) {
    grow_heap();
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_KILL_PROCESS);
    REQUIRE(context && seccomp_rule_add(context, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0) == 0);
    REQUIRE(seccomp_rule_add(context, SCMP_ACT_ALLOW, SCMP_SYS(write), 1,
                             SCMP_A0(SCMP_CMP_EQ, STDOUT_FILENO, 0)) == 0);
    REQUIRE(seccomp_load(context) == 0);
    work_and_exit();
}

static void trapping(void) {
    install(write_and_exit_or(SECCOMP_RET_TRAP));
    work_and_exit();
}

static void refusing(void) {
    install(write_and_exit_or(SECCOMP_RET_ERRNO | EPERM));
    work_and_exit();
}

static void strict_by_prctl(void) {
    grow_heap();
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    confined_work();
    syscall(SYS_exit, 0);
}

static void strict_by_seccomp(void) {
    grow_heap();
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL) == 0);
    confined_work();
    syscall(SYS_exit, 0);
}

static atomic_long rounds[BUSY_THREADS];

static void *stay_busy(void *counter) {
    grow_heap();
    for (;; ++*(atomic_long *)counter) free(malloc(FREED_BYTES));
    return NULL;
}

static void await_busy_threads(void) {
    for (int i = 0; i < BUSY_THREADS; i++)
        for (long until = rounds[i] + BUSY_ROUNDS; rounds[i] < until;) continue;
}

static void all_threads(void) {
    struct sock_fprog *program = write_and_exit_or(KILL);
    for (int i = 0; i < BUSY_THREADS; i++) start_thread(stay_busy, &rounds[i], 0);
    await_busy_threads();
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, program) == 0);
    await_busy_threads();
    work_and_exit();
}

static void forking(void) {
    const long calls[] = {SYS_clone, SYS_set_robust_list, SYS_wait4};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) on_call(&filter, calls[i], ALLOW);
    install(write_and_exit_or(KILL));
    pid_t child = fork();
    if (!child) {
        branch(LEVELS);
        exit(0);
    }
    await_success(child);
    work_and_exit();
}

// The child has allocated nothing, and so has no file yet.
static void in_a_child(void) {
    struct sock_fprog *program = write_and_exit_or(KILL);
    pid_t child = fork();
    if (child) {
        await_success(child);
        exit(0);
    }
    install(program);
    work_and_exit();
}

static void *work_under_a_name(void *unused) {
    REQUIRE(prctl(PR_SET_NAME, "worker") == 0);
    confined_work();
    return unused;
}

static void work_in_a_thread_and_exit(void) {
    join(start_thread(work_under_a_name, NULL, 0));
    exit(0);
}

static void forbid_writing_files(struct filter *rules) {
    on_argument(rules, SYS_openat, 2, BPF_JSET, O_WRONLY | O_RDWR, KILL);
    install(otherwise(rules, ALLOW));
}

static void no_writing(void) {
    forbid_writing_files(&filter);
    work_in_a_thread_and_exit();
}

// The later filter allows what the earlier one does not.
static void stacked(void) {
    static struct filter later;
    forbid_writing_files(&filter);
    on_argument(&later, SYS_prctl, 0, BPF_JEQ, PR_GET_NAME, KILL);
    on_call(&later, SYS_read, KILL);
    install(otherwise(&later, ALLOW));
    work_in_a_thread_and_exit();
}

static void no_new_code(void) {
    on_argument(&filter, SYS_mmap, 2, BPF_JSET, PROT_EXEC, KILL);
    on_argument(&filter, SYS_prctl, 0, BPF_JEQ, PR_SET_DUMPABLE, KILL);
    install(otherwise(&filter, ALLOW));
    work_in_a_thread_and_exit();
}

static void failing(void) {
    struct sock_fprog *program = write_and_exit_or(KILL);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1 << 30, program) < 0 && errno == EINVAL);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) < 0 && errno == EINVAL);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 && errno == EFAULT);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8L) < 0 && errno == EFAULT);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, NULL}) < 0);
    filter.code[1].jf = UINT8_MAX; // past the end
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) < 0 && errno == EINVAL);
    REQUIRE(seccomp_api_get() > 0); // probes the kernel
    work_in_a_thread_and_exit();
}

static void no_counter(void) {
    for (int i = 0; i < 20; i++) marked();
    REQUIRE(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    marked();
    work_in_a_thread_and_exit();
}

MAIN_OF_MODES(MODE(by_prctl), MODE(by_raw_prctl), MODE(by_seccomp), MODE(by_libseccomp),
              MODE(trapping), MODE(refusing), MODE(strict_by_prctl), MODE(strict_by_seccomp),
              MODE(all_threads), MODE(forking), MODE(in_a_child), MODE(no_writing), MODE(stacked),
              MODE(no_new_code), MODE(failing), MODE(no_counter))
