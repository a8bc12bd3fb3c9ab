// Turns what the user names into a list of profile files.
#ifndef HEAPSIEVE_REPORT_LOAD_TARGETS_H
#define HEAPSIEVE_REPORT_LOAD_TARGETS_H

#include "report/base/index.h"

// All zero is an empty list. A file that is named twice is listed once.
struct targets {
    VECTOR(char *) paths;
    struct index files; // by device and inode
};

// Adds a profile, or those in a directory. Complains and returns false if there is none.
bool targets_add(struct targets *targets, const char *target);

// Adds the profiles in a directory that carry this run id, of which there may be none.
void targets_add_run(struct targets *targets, const char *directory, uint64_t run_id);

void targets_free(struct targets *targets);

#endif
