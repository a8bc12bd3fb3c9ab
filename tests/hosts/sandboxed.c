// Allows only the system calls whose numbers are its arguments, and those that it makes itself.
// Then it allocates from enough stacks to make a profile grow, in a thread and in a child.
#include "tests/hosts/modes.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { MOST_CALLS = 100 };

static struct sock_filter program[2 * MOST_CALLS] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
static unsigned short length = 1;

static void allow(long number) {
    REQUIRE(length < 2 * MOST_CALLS - 2);
    program[length++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1);
    program[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
}

SITE static void branch(int levels) {
    free(malloc(50000));
    if (!levels) return;
    branch(levels - 1);
    branch(levels - 1);
}

static void *work(void *unused) {
    branch(10);
    usleep(20000);
    branch(1);
    return unused;
}

int main(int count, char **arguments) {
    const long own[] = {SYS_brk,
                        SYS_mprotect,
                        SYS_getrandom,
                        SYS_clone,
                        SYS_clone3,
                        SYS_wait4,
                        SYS_rt_sigaction,
                        SYS_set_robust_list,
                        SYS_clock_nanosleep,
                        SYS_nanosleep,
                        SYS_exit,
                        SYS_exit_group,
                        SYS_rseq};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) allow(own[i]);
    for (int i = 1; i < count; i++) allow(atol(arguments[i]));
    program[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, program}) == 0);
    join(start_thread(work, NULL, 0));
    pid_t child = fork();
    if (child)
        await_success(child);
    else
        work(NULL);
    return 0;
}
