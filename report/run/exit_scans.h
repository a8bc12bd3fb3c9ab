// Serves the processes of a run, each of which waits in the library to be scanned as it ends.
#ifndef HEAPSIEVE_REPORT_RUN_EXIT_SCANS_H
#define HEAPSIEVE_REPORT_RUN_EXIT_SCANS_H

#include "report/process/proc.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// `on_exit` is called once for each process that has allocated under the library. Its profile, if
// it has one, is then complete, and it waits until the call returns. At the end `on_miss` is called
// for each that is known to have run a program which did not come to that.
struct exit_watcher {
    void (*on_exit)(uint32_t pid, void *data);
    void (*on_miss)(uint32_t pid, void *data);
    void *data;
};

struct exit_scans {
    const struct exit_watcher *watcher;
    int listener;
    int signals;
    pid_list awaited;
};

// Listens for the run that environment_new_run named, and tells its processes so through the
// environment. Complains and returns false on failure.
bool exit_scans_open(struct exit_scans *scans, const struct exit_watcher *watcher,
                     const sigset_t *blocked);

// Serves processes until one of the blocked signals is pending.
void exit_scans_serve(struct exit_scans *scans);

// Serves those that are waiting, and no more after them.
void exit_scans_close(struct exit_scans *scans);

#endif
