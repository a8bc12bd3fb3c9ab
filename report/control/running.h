// What the commands that work on a running process share.
#ifndef HEAPSIEVE_REPORT_CONTROL_RUNNING_H
#define HEAPSIEVE_REPORT_CONTROL_RUNNING_H

#include "report/load/targets.h"

// Adds to an empty list. Complains and returns false unless `target` is the pid or the profile of
// one process that is running.
bool running_find(struct targets *targets, const char *target);

// The time on a running process's clock. It is never before the process's latest event.
uint64_t running_now_ns(const struct hs_header *header);

#endif
