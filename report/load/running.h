// Turns a target into the running processes that it names.
#ifndef HEAPSIEVE_REPORT_LOAD_RUNNING_H
#define HEAPSIEVE_REPORT_LOAD_RUNNING_H

#include "report/load/selection.h"

#include <stdbool.h>
#include <stdint.h>

struct running {
    char *path;   // of its profile
    uint32_t pid; // as profile_file's live_pid
};

typedef VECTOR(struct running) running_list;

// Complains and returns false unless `target` is the pid or the profile of one process that is
// running, and writes to that file. With `wants_descendants` there may be several, parents first,
// and those that have ended are left out. Free the list and the omissions whatever the result.
bool running_find(const char *target, bool wants_descendants, running_list *found,
                  struct omissions *omissions);

void running_list_free(running_list *list);

#endif
