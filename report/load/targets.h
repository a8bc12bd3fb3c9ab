// Turns what the user names into a list of profile files.
#ifndef HEAPSIEVE_REPORT_LOAD_TARGETS_H
#define HEAPSIEVE_REPORT_LOAD_TARGETS_H

#include "report/base/index.h"
#include "report/load/file.h"

// All zero is an empty list. A file that is named twice is listed once.
struct targets {
    uint64_t run_id;        // if not zero, a directory gives only the profiles of this run
    bool needs_header;      // a directory gives no file that merely has a profile's name
    bool wants_descendants; // a pid gives the profiles of its running descendants too
    VECTOR(char *) paths;
    VECTOR(uint32_t) pids;       // for each path, the process that it was found through, or zero
    VECTOR(bool) is_listed;      // for each path, whether only a directory gave it
    VECTOR(uint32_t) unprofiled; // such processes that have no profile, and memory of their own
    struct index files;          // by device and inode
};

// Adds a profile, those in a directory, or that of a running process. A number is a pid unless a
// file has that name. Complains and returns false if there is none.
bool targets_add(struct targets *targets, const char *target);

// Adds each of a list that ends with NULL, and stops at the first that fails.
bool targets_add_all(struct targets *targets, char *const *names);

// Adds the profiles of a process and of its running descendants, and says whether there was any.
// The process itself need have none, if it only starts those that do. It never complains.
bool targets_add_family(struct targets *targets, uint32_t pid);

// Returns how many profiles the directory gave, or -1 with errno set.
int targets_add_directory(struct targets *targets, const char *directory);

void targets_free(struct targets *targets);

#endif
