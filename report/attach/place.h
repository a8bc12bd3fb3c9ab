// Where a process is asked to create its profile. It does so itself, with its own rights.
#ifndef HEAPSIEVE_REPORT_ATTACH_PLACE_H
#define HEAPSIEVE_REPORT_ATTACH_PLACE_H

#include "report/base/memory.h"
#include "sampler/format/options.h"

// What -o names, in our terms. All zero if the user named nothing.
struct named_output {
    const char *pattern;   // absolute, and as HEAPSIEVE_OUTPUT
    const char *directory; // the part of it that all processes share
};

typedef VECTOR(char *) place_list;

// Patterns in the process's terms, the best first: the named output if the process sees that
// directory too, then tmpfs that has room for `bytes`, and then disks.
place_list places_for(uint32_t pid, struct named_output output, uint64_t bytes);

void place_list_free(place_list *places);

#endif
