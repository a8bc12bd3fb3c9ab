#include "report/run/child.h"

#include "report/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };

// What we were started with, and the program must be too.
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
};

// Job control is left alone: the terminal stops and resumes us together with the program.
static sigset_t take_signals(struct inheritance *inheritance) {
    sigset_t taken;
    sigfillset(&taken);
    sigdelset(&taken, SIGTSTP);
    sigdelset(&taken, SIGTTIN);
    sigdelset(&taken, SIGTTOU);
    sigprocmask(SIG_BLOCK, &taken, &inheritance->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
    return taken;
}

static _Noreturn void become(char **argv, const struct inheritance *inheritance, int errors) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); // the one signal that cannot be passed on by hand
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
    execvp(argv[0], argv);
    int error = errno;
    _exit(write(errors, &error, sizeof error) < 0 ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND);
}

// Returns zero, or the errno of what failed. The pipe closes, empty, when exec succeeds.
static int start(char **argv, const struct inheritance *inheritance, pid_t *child) {
    int errors[2];
    if (pipe2(errors, O_CLOEXEC) != 0) return errno;
    *child = fork();
    if (*child == 0) become(argv, inheritance, errors[1]);
    int error = *child < 0 ? errno : 0;
    close(errors[1]);
    if (read(errors[0], &error, sizeof error) > 0) waitpid(*child, NULL, 0);
    close(errors[0]);
    return error;
}

// Whoever is at the other end of a pipe must see it close when the program closes it.
static void give_up_streams(void) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0) return;
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    if (null > STDERR_FILENO) close(null);
}

// The terminal signals the whole foreground group, so the program has those already. A hangup
// goes to the session's leader alone.
static bool is_for_child(const siginfo_t *info, pid_t child) {
    int number = info->si_signo;
    if (info->si_code != SI_KERNEL) return info->si_pid != child;
    if (number == SIGHUP) return getsid(0) == getpid();
    return number != SIGINT && number != SIGQUIT && number != SIGWINCH;
}

// A program that reads Ctrl-Z as a key stops only itself, and the shell waits for us to stop.
static void follow_stop(int number) {
    int terminal = number == SIGTSTP ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;
    if (terminal < 0) return;
    bool in_foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    if (in_foreground) raise(SIGTSTP);
}

// Collects the orphans too. Returns whether the child has ended.
static bool reap(pid_t child, struct ending *ending) {
    bool ended = false;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        if (pid == child && WIFSTOPPED(status)) follow_stop(WSTOPSIG(status));
        if (pid != child || WIFSTOPPED(status)) continue;
        ended = true;
        ending->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        ending->status = ending->signal ? STATUS_SIGNAL_BASE + ending->signal : WEXITSTATUS(status);
    }
    ending->all_ended = pid < 0;
    return ended;
}

struct ending child_run(char **argv, const struct exit_watcher *watcher) {
    struct inheritance inheritance;
    sigset_t taken = take_signals(&inheritance);
    struct exit_scans scans;
    if (watcher && !exit_scans_open(&scans, watcher, &taken))
        return (struct ending){.all_ended = true, .status = STATUS_BAD_INPUT};
    // Orphans become ours, so that we can tell whether a daemon may still write a profile.
    bool sees_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    pid_t child = -1;
    int error = start(argv, &inheritance, &child);
    if (error) {
        complain("cannot run %s: %s", argv[0], strerror(error));
        return (struct ending){.all_ended = true,
                               .status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN};
    }
    give_up_streams();
    struct ending ending = {.started = true};
    for (bool ended = false; !ended;) {
        if (watcher) exit_scans_serve(&scans);
        siginfo_t info;
        int number = sigwaitinfo(&taken, &info);
        if (number == SIGCHLD)
            ended = reap(child, &ending);
        else if (number > 0 && is_for_child(&info, child))
            kill(child, number);
    }
    if (watcher) exit_scans_close(&scans);
    ending.all_ended &= sees_orphans;
    return ending;
}

int child_imitate(struct ending ending) {
    if (!ending.signal) return ending.status;
    prctl(PR_SET_DUMPABLE, 0); // our core would replace the program's
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, ending.signal);
    signal(ending.signal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(ending.signal);
    return ending.status;
}
