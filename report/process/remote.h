// The control words of a running process, reached through its profile. The process takes no part,
// so it may be idle or stopped. Commands take turns by a lock that the library never waits for.
#ifndef HEAPSIEVE_REPORT_PROCESS_REMOTE_H
#define HEAPSIEVE_REPORT_PROCESS_REMOTE_H

#include "sampler/format/layout.h"

#include <stdbool.h>

struct remote {
    struct hs_header *header; // shared with the process
    int descriptor;
    uint32_t outer_pid; // as proc_outer_pid gives it, if it was opened by pid
};

// Maps and locks the header of a running process's profile, which `pid` must map unless that is
// zero. Complains and returns false on failure. Otherwise close it afterwards.
bool remote_open(struct remote *remote, const char *path, uint32_t pid);
void remote_close(struct remote *remote);

// Closes the open epoch now. `name` must fit. Complains and returns false if the ring is full.
bool remote_mark(struct remote *remote, const char *name, struct hs_epoch_end *end);

#endif
