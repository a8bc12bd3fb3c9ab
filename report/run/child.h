// Runs a program so that, from outside, this process might be the program itself.
#ifndef HEAPSIEVE_REPORT_RUN_CHILD_H
#define HEAPSIEVE_REPORT_RUN_CHILD_H

#include "report/run/exit_scans.h"

struct ending {
    bool started;
    bool all_ended; // it left no descendant running
    int signal;     // that killed it, or zero
    int status;     // as a shell would give it
};

// Starts the program, passes signals on to it, and waits. Complains if it cannot be started.
// Gives up our standard input and output, and returns with signals blocked. The watcher may be
// NULL.
struct ending child_run(char **argv, const struct exit_watcher *watcher);

// Dies of the child's signal, if any. Otherwise returns its status.
int child_imitate(struct ending ending);

#endif
