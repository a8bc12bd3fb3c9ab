// Finds the profile that a detach has finished. No mapping need lead to it, so it is sought where
// `attach` puts profiles.
#ifndef HEAPSIEVE_REPORT_PROCESS_DETACHED_H
#define HEAPSIEVE_REPORT_PROCESS_DETACHED_H

#include "report/process/proc.h"

// As the process sees them, the better first. Each ends in a slash, and the list with NULL.
extern const char *const attach_directories[];

// Returns the path of the process's latest, for the caller to free, or NULL.
char *detached_profile_of(const struct proc_maps *maps, uint32_t own_pid);

#endif
