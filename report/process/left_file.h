// Finds the profile that a process has stopped writing to for now: see HS_NOTICE_LEFT_FILE. No
// mapping leads to it, so it is sought where the process's HEAPSIEVE_OUTPUT points.
#ifndef HEAPSIEVE_REPORT_PROCESS_LEFT_FILE_H
#define HEAPSIEVE_REPORT_PROCESS_LEFT_FILE_H

#include "report/process/proc.h"

// Returns a path through /proc, for the caller to free, or NULL.
char *left_file_of(const struct proc_maps *maps, uint32_t own_pid);

#endif
