// Makes itself hard to attach in one way, says so, and then copies its input to its output.
// usage: unwilling WAY
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

// musl-gcc does not see the kernel's headers.
#ifdef __GLIBC__
#include <linux/filter.h>
#include <linux/seccomp.h>

static void filter_memfd(uint32_t action) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program))
        exit(1);
}
#endif

static void echo(int signal_number) {
    (void)signal_number;
    char letter = '\n';
    ssize_t count = 1;
    while (count == 1 && write(STDOUT_FILENO, &letter, 1) == 1)
        count = read(STDIN_FILENO, &letter, 1);
    _exit(count != 0);
}

int main(int count, char **arguments) {
    const char *way = count > 1 ? arguments[1] : "";
#ifdef __GLIBC__
    if (!strcmp(way, "filtered")) filter_memfd(SECCOMP_RET_KILL);
#endif
    if (!strcmp(way, "traced") && ptrace(PTRACE_TRACEME, 0, 0L, 0L)) return 1;
    if (!strcmp(way, "undumpable") && prctl(PR_SET_DUMPABLE, 0L)) return 1;
    if (!strcmp(way, "handling") && signal(SIGSEGV, echo) != SIG_ERR)
        return puts((char *volatile){(char *)8}); // the handler has glibc at work beneath it
    echo(0);
}
