// Where a process's files may be found, besides under the paths that its profile gives.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_SEARCH_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_SEARCH_H

#include "report/base/memory.h"

#include <stdint.h>
#include <sys/stat.h>

typedef VECTOR(const char *) directory_list;

struct search {
    directory_list directories; // that the user named; borrowed
    char process[32];           // "/proc/PID" for a process that still runs, else empty
};

// Sets `process`. The pid may be zero.
void search_process(struct search *search, uint32_t pid);

// Opens a file for reading, or returns -1. Paths come from profiles and may name anything, so only
// a regular file is opened. With a `root` that is not empty, the path and its links lead from
// there. `flags` may be O_NOFOLLOW.
int open_regular(const char *root, const char *path, int flags, struct stat *status);

#endif
