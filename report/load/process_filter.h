// Narrows the profiles to those of running processes, or of a stretch of time.
#ifndef HEAPSIEVE_REPORT_LOAD_PROCESS_FILTER_H
#define HEAPSIEVE_REPORT_LOAD_PROCESS_FILTER_H

#include "report/load/file.h"

// All zero keeps every process.
struct process_filter {
    bool needs_running;        // now, or when its snapshot was taken
    const char *since, *until; // as typed, or NULL
    uint64_t since_unix_ns, until_unix_ns;
};

// A process is kept whole if any part of its life lies in the stretch.
bool process_filter_keeps(const struct process_filter *filter, const struct profile_file *file);

bool began_too_late(const struct process_filter *filter, const struct hs_header *header);

// The notice of what it left out, or the complaint if that was all. The caller frees it.
char *describe_process_filter(const struct process_filter *filter, size_t kept, size_t left_out);

#endif
