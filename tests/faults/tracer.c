#include "tests/faults/tracer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

struct tracer {
    struct tampering *tampering;
    uint64_t code_start;
    uint64_t code_end;
    int calls;
    pid_t failing; // the process whose call has been cancelled, and awaits its error
};

static void find_library(struct tracer *tracer, pid_t pid) {
    char line[4096];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    if (!maps) abort();
    for (char *rest; fgets(line, sizeof line, maps);) {
        if (!strstr(line, " r-xp ") || !strstr(line, "/libheapsieve.so")) continue;
        tracer->code_start = strtoull(line, &rest, 16);
        tracer->code_end = strtoull(rest + 1, NULL, 16);
    }
    fclose(maps);
}

// close gives the descriptor up even when it reports an error.
static bool can_fail(long number) {
    return number != SYS_getpid && number != SYS_getppid && number != SYS_close;
}

static bool is_due(struct tracer *tracer, long number) {
    struct tampering *tampering = tracer->tampering;
    if (tampering->number ? number != tampering->number : tampering->error && !can_fail(number))
        return false;
    if (++tracer->calls == tampering->first) tampering->hit = number;
    // Nothing could unblock the signals again if that call failed for good.
    return tracer->calls == tampering->first ||
           (tampering->lasting && number == tampering->hit && number != SYS_rt_sigprocmask);
}

static void at_system_call(struct tracer *tracer, pid_t pid) {
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof call, &call);
    if (call.op == PTRACE_SYSCALL_INFO_EXIT && tracer->failing == pid) {
        ptrace(PTRACE_POKEUSER, pid, offsetof(struct user, regs.rax),
               -(long)tracer->tampering->error);
        tracer->failing = 0;
    }
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY) return;
    if (!tracer->code_end) find_library(tracer, pid);
    if (call.entry.nr == SYS_write && call.entry.args[0] == STDERR_FILENO &&
        tracer->tampering->lasting && tracer->tampering->hit >= 0)
        return; // the warning that the file cannot be written
    if (call.instruction_pointer < tracer->code_start ||
        call.instruction_pointer >= tracer->code_end || !is_due(tracer, (long)call.entry.nr))
        return;
    ptrace(PTRACE_POKEUSER, pid, offsetof(struct user, regs.orig_rax), -1L);
    tracer->failing = pid;
    if (!tracer->tampering->error) kill(pid, SIGKILL);
}

static pid_t start_traced(const char *argument) {
    pid_t host = fork();
    if (host == 0) {
        dup2(open("out", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDOUT_FILENO);
        dup2(open("err", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDERR_FILENO);
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execle(BUILD_DIR "/tests/hosts/faults_host", "faults_host", argument, (char *)NULL,
                   profiled_environment);
        _exit(127);
    }
    int status;
    ck_assert_msg(waitpid(host, &status, 0) == host && WIFSTOPPED(status), "cannot use ptrace");
    ptrace(PTRACE_SETOPTIONS, host, 0,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_EXITKILL);
    ptrace(PTRACE_SYSCALL, host, 0, 0);
    return host;
}

struct outcome run_tampered(struct tampering *tampering, const char *argument) {
    clear_profiles();
    struct tracer tracer = {.tampering = tampering};
    tampering->hit = -1;
    pid_t host = start_traced(argument);
    int status = 0;
    for (pid_t pid; (pid = wait(&status)) > 0 && (pid != host || WIFSTOPPED(status));) {
        if (!WIFSTOPPED(status)) continue;
        long stop = WSTOPSIG(status);
        if (stop == (SIGTRAP | 0x80)) at_system_call(&tracer, pid);
        ptrace(PTRACE_SYSCALL, pid, 0, (stop & 0x7f) == SIGTRAP || stop == SIGSTOP ? 0 : stop);
    }
    return (struct outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                            read_file("out"), read_file("err")};
}
