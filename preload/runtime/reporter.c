#include "preload/runtime/reporter.h"

#include "preload/runtime/environment.h"
#include "sampler/os/system.h"
#include "sampler/os/warn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STACK_BYTES = 32 << 10, TIMEOUT_SECONDS = 30 };

static char command[HS_PATH_BYTES], format_list[64];

struct job {
    const char *profile;
    char *stacks;
    bool may_use_stderr;
};

static bool try_command(const char *directory, size_t bytes, const char *name) {
    struct hs_line line = HS_LINE(command);
    hs_line_add_bytes(&line, directory, bytes);
    hs_line_add(&line, name);
    if (command[0] != '/' || line.cut || access(command, X_OK) != 0) return false;
    // A directory passes that test too, and only a directory passes this one.
    size_t end = line.bytes;
    hs_line_add(&line, "/");
    bool is_directory = access(command, F_OK) == 0;
    command[end] = '\0';
    return !is_directory;
}

static bool find_beside_library(void) {
    Dl_info info;
    char *library = dladdr(command, &info) ? realpath(info.dli_fname, NULL) : NULL;
    if (!library) return false;
    size_t bytes = (size_t)(strrchr(library, '/') - library);
    bool found = try_command(library, bytes, "/heapsieve") ||
                 try_command(library, bytes, "/../bin/heapsieve") ||
                 try_command(library, bytes, "/../../bin/heapsieve");
    free(library);
    return found;
}

static bool find_on_path(void) {
    for (const char *path = hs_environment_get("PATH"); path && *path;) {
        size_t bytes = strcspn(path, ":");
        if (try_command(path, bytes, "/heapsieve")) return true;
        path += bytes + (path[bytes] == ':');
    }
    return false;
}

void hs_reporter_open(uint64_t formats) {
    if (!formats) return;
    if (!find_beside_library() && !find_on_path()) {
        struct hs_line line = hs_warning();
        hs_line_add(&line, "HEAPSIEVE_REPORT needs the heapsieve command, which is neither beside "
                           "the library nor on PATH; "
                           "only the profile will be written. Read it with `heapsieve report`.");
        hs_warn(&line);
        return;
    }
    struct hs_line list = HS_LINE(format_list);
    for (unsigned i = 0; hs_report_formats[i]; i++)
        if (formats >> i & 1) HS_LINE_ADD(&list, list.bytes ? "," : "", hs_report_formats[i]);
}

static int become_command(void *argument) {
    const struct job *job = argument;
    const char *const arguments[] = {command, "report",     "--beside", format_list,
                                     "--",    job->profile, NULL};
    const char *const no_variables[] = {NULL};
    for (int descriptor = STDIN_FILENO;
         descriptor <= (job->may_use_stderr ? STDOUT_FILENO : STDERR_FILENO); descriptor++) {
        HS_SYSCALL(close, descriptor);
        HS_SYSCALL(openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    hs_restore_signals(0);
    return (int)HS_SYSCALL(execve, command, arguments, no_variables);
}

// A child that calls exec sends its parent SIGCHLD, whatever clone was told. This one never does:
// it stands between the host and the command. Both share the host's memory, so none of the host's
// handlers may be left to run.
static int supervise_command(void *argument) {
    const struct job *job = argument;
    const uint64_t default_action[4] = {0}, child_signal = UINT64_C(1) << (SIGCHLD - 1);
    for (int number = 1; number < NSIG; number++)
        HS_SYSCALL(rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    int pid = clone(become_command, job->stacks + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD,
                    argument);
    const struct timespec timeout = {.tv_sec = TIMEOUT_SECONDS};
    if (pid > 0 &&
        HS_SYSCALL(rt_sigtimedwait, &child_signal, NULL, &timeout, sizeof child_signal) > 0)
        HS_SYSCALL(wait4, pid, NULL, WNOHANG, NULL);
    return 0;
}

void hs_reporter_run(const char *profile) {
    if (!format_list[0] || !HS_MAY_CALL(clone, CLONE_VM | CLONE_VFORK) ||
        !HS_MAY_CALL(clone, CLONE_VM | CLONE_VFORK | SIGCHLD) || !HS_MAY_CALL(execve, command) ||
        !HS_MAY_CALL(exit))
        return;
    struct job job = {profile, hs_map(2 * STACK_BYTES), hs_stderr_is_original()};
    uint64_t signals = hs_block_signals();
    int pid = job.stacks ? clone(supervise_command, job.stacks + 2 * STACK_BYTES,
                                 CLONE_VM | CLONE_VFORK, &job)
                         : -1;
    if (pid > 0) HS_SYSCALL(wait4, pid, NULL, __WCLONE, NULL);
    hs_restore_signals(signals);
    hs_unmap(job.stacks, 2 * STACK_BYTES);
    if (pid > 0) return;
    struct hs_line line = hs_warning();
    hs_line_add(&line, "cannot start the heapsieve command; only the profile was written. Read it "
                       "with `heapsieve report`.");
    hs_warn(&line);
}
