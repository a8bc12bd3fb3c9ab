// Turns a target into the one running process that it names.
#ifndef HEAPSIEVE_REPORT_LOAD_RUNNING_H
#define HEAPSIEVE_REPORT_LOAD_RUNNING_H

#include <stdbool.h>
#include <stdint.h>

struct running {
    char *path;   // of its profile
    uint32_t pid; // as profile_file's live_pid
};

// Complains and returns false unless `target` is the pid or the profile of one process that is
// running, and writes to that file. Free the path whatever the result.
bool running_find(const char *target, struct running *found);

#endif
