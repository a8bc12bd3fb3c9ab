// A running process's regions, with their owners and resident bytes.
#ifndef HEAPSIEVE_REPORT_PROCESS_REGIONS_H
#define HEAPSIEVE_REPORT_PROCESS_REGIONS_H

#include "sampler/proc/regions.h"

// The path is NULL if there is no profile. Returns zero or an error number. Call hs_regions_close
// whatever the result.
int open_regions(struct hs_regions *regions, uint32_t pid, const char *profile_path);

#endif
