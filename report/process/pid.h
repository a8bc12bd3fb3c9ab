// Finds the profile of a running or stopped process through /proc, without the process's help.
#ifndef HEAPSIEVE_REPORT_PROCESS_PID_H
#define HEAPSIEVE_REPORT_PROCESS_PID_H

#include <stdbool.h>
#include <stdint.h>

// Returns a path that opens the very file which the process writes to, for the caller to free. It
// may lead through /proc. Otherwise complains, with the reason, and returns NULL.
//
// If the main thread has ended, `*pid` becomes the id of a thread whose /proc entries still work.
char *pid_profile_path(uint32_t *pid);

// Likewise, without a complaint.
char *pid_profile_path_quietly(uint32_t *pid);

// That complaint, for the caller to free, or NULL if there is a profile.
char *pid_why_no_profile(uint32_t pid);

// Whether it is a forked child under the library that has no profile, as before its first sample.
bool pid_awaits_first_sample(uint32_t pid);

#endif
