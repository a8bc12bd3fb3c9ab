// What the commands that work on a running process share.
#ifndef HEAPSIEVE_REPORT_LOAD_RUNNING_H
#define HEAPSIEVE_REPORT_LOAD_RUNNING_H

#include "sampler/layout.h"

#include <stdbool.h>

struct running {
    char *path;   // of its profile
    uint32_t pid; // as profile_file's live_pid
};

// Complains and returns false unless `target` is the pid or the profile of one process that is
// running, and writes to that file. Free the path whatever the result.
bool running_find(const char *target, struct running *found);

// The time on a running process's clock. It is never before the process's latest event.
uint64_t running_now_ns(const struct hs_header *header);

#endif
