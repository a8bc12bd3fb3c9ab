#include "report/trace/awake.h"

#include "report/base/clock.h"
#include "report/base/memory.h"

#include <signal.h>
#include <stdbool.h>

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
