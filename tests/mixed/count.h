// What the host knows of itself. Each process appends one of these to COUNTS as it exits or execs.
#ifndef HEAPSIEVE_TESTS_MIXED_COUNT_H
#define HEAPSIEVE_TESTS_MIXED_COUNT_H

#include <stdint.h>

#define COUNTS "counts"

struct count {
    uint64_t pid;
    uint64_t marked_start, marked_end; // the marker function, as offsets in the program
    uint64_t bytes, live_bytes;        // that it allocated since the fork or exec
    uint64_t cut_calls; // allocations that a jump, or the process's end, may have left half done
    uint64_t jumps;     // out of an allocation, also before the fork
};

#endif
