// HEAPSIEVE_REPORT: has the command write reports beside the profile, as the host exits.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_REPORTER_H
#define HEAPSIEVE_PRELOAD_RUNTIME_REPORTER_H

#include <stdint.h>

// Looks for the command, if any format is wanted. Call it from the constructor.
void hs_reporter_open(uint64_t formats);

// Waits for the reports, for half a minute at most. The host gets no SIGCHLD and no child.
void hs_reporter_run(const char *profile);

#endif
