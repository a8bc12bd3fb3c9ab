// What /proc tells of the memory of a process that has no profile.
#ifndef HEAPSIEVE_REPORT_PROCESS_OUTLINE_H
#define HEAPSIEVE_REPORT_PROCESS_OUTLINE_H

#include "report/base/memory.h"

#include <stdint.h>

struct outline {
    uint32_t pid;
    uint32_t parent_pid;
    char *name;
    char *notice; // why it has no profile
    uint64_t age_ns;
    uint64_t threads;
    double resident_bytes;
    double peak_resident_bytes;
    double swapped_bytes;

    // These add up to resident_bytes. The first two are NAN, and within the remainder, unless its
    // mappings can be read.
    double allocator_bytes; // the regions that look like an allocator's
    double stack_bytes;
    double file_bytes;
    double remainder_bytes;
};

typedef VECTOR(struct outline) outline_list;

struct outline outline_of(uint32_t pid, const char *why_no_profile);
void outline_list_free(outline_list *list);

#endif
