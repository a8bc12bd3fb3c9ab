// How much more a process may take before it meets a limit: the machine's, or that of any cgroup
// above it, of either version.
#ifndef HEAPSIEVE_REPORT_TRACE_HEADROOM_H
#define HEAPSIEVE_REPORT_TRACE_HEADROOM_H

#include <stdbool.h>
#include <stdint.h>

// Each is UINT64_MAX if nothing limits it.
struct headroom {
    uint64_t memory_bytes;    // idle page cache counts as free
    uint64_t committed_bytes; // under strict overcommit
    uint64_t tasks;
    bool is_partial; // its memory cgroup is not mounted here
};

// `proc` is where procfs is mounted.
struct headroom headroom_of(const char *proc, uint32_t pid);

#endif
