#include "report/serve/child.h"

#include "report/base/status.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

void lower_limit(unsigned resource, uint64_t most) {
    struct rlimit limit;
    if (prlimit(0, resource, NULL, &limit) != 0 || limit.rlim_cur <= most) return;
    limit.rlim_cur = most;
    prlimit(0, resource, &limit, NULL);
}

static void volunteer_for_oom_killer(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (!score) return;
    fputs("1000", score);
    fclose(score);
}

pid_t fork_bounded(void) {
    pid_t server = getpid();
    fflush(NULL);
    pid_t child = fork();
    if (child) return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != server) _exit(STATUS_BAD_INPUT);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(CHILD_SECONDS);
    lower_limit(RLIMIT_DATA, (uint64_t)CHILD_GIB << 30);
    lower_limit(RLIMIT_CORE, 0);
    volunteer_for_oom_killer();
    return 0;
}

void child_sleep(unsigned seconds) {
    unsigned left = alarm(0);
    while (seconds) seconds = sleep(seconds);
    alarm(left);
}
