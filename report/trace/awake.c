#include "report/trace/awake.h"

#include "report/base/clock.h"
#include "report/base/memory.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int signals[] = {SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU};
static struct sigaction old_actions[COUNT_OF(signals)];
static timer_t timer;
static bool has_timer;

// A timer whose signal is ignored does not repeat.
static void take_signal(int number) {
    (void)number;
}

void awake_begin(void) {
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action = {.sa_handler = signals[i] == SIGCONT ? take_signal : SIG_IGN,
                                   .sa_flags = SA_RESTART};
        sigaction(signals[i], &action, &old_actions[i]);
    }
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    struct timespec period = {.tv_nsec = 100L * MILLISECOND_NS};
    has_timer = !timer_create(CLOCK_MONOTONIC, &event, &timer);
    if (has_timer) timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

void awake_end(void) {
    if (has_timer) timer_delete(timer);
    for (size_t i = 0; i < COUNT_OF(signals); i++) sigaction(signals[i], &old_actions[i], NULL);
}

sigset_t block_signals(void) {
    sigset_t blocked, old;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGCONT);
    pthread_sigmask(SIG_BLOCK, &blocked, &old);
    return old;
}

void hurry(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        uint32_t nice, priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } short_slice = {.size = sizeof short_slice, .slice_ns = 100000};
    prctl(PR_SET_TIMERSLACK, 1L);
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
        syscall(SYS_sched_setattr, 0, &short_slice, 0);
}
