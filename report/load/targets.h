// Turns what the user names into a list of profile files.
#ifndef HEAPSIEVE_REPORT_LOAD_TARGETS_H
#define HEAPSIEVE_REPORT_LOAD_TARGETS_H

#include "report/base/index.h"
#include "report/load/process_filter.h"

// What a scan has just found in a process. It is read as a part of that process's profile.
struct fresh_scan {
    uint32_t pid; // these two as in the profile's header
    uint64_t started_monotonic_ns;
    word_list words;
};

// All zero is an empty list. A file that is named twice is listed once.
struct targets {
    uint64_t run_id;              // if not zero, a directory gives only the profiles of this run
    bool needs_header;            // a directory gives no file that merely has a profile's name
    bool wants_descendants;       // a pid gives the profiles of its running descendants too
    bool has_directory;           // so it stands for all that ran, and not for some processes
    struct process_filter filter; // select_profiles applies it
    VECTOR(char *) paths;
    VECTOR(uint32_t) pids;        // for each path, the process that it was found through, or zero
    VECTOR(bool) is_listed;       // for each path, whether only a directory gave it
    VECTOR(uint32_t) unprofiled;  // such processes that have no profile, and memory of their own
    VECTOR(uint32_t) passed_over; // the descendants that wants_descendants would have added
    struct index files;           // by device and inode
    VECTOR(struct fresh_scan) scans;
};

// The pid that a target stands for, or zero if it is no number or a file has that name.
uint32_t target_pid(const char *target);

// Adds a profile, those in a directory, or that of a running process. Complains and returns false
// if there is none.
bool targets_add(struct targets *targets, const char *target);

// Adds the profile of a running process, and says whether it has one. It never complains.
bool targets_add_process(struct targets *targets, uint32_t pid);

// Adds a file as a directory would, and says whether it is there. `pid` is its writer's, or zero.
bool targets_add_listed(struct targets *targets, const char *path, uint32_t pid);

// Adds each of a list that ends with NULL, and stops at the first that fails.
bool targets_add_all(struct targets *targets, char *const *names);

// Adds the profiles of a process and of its running descendants, and says whether there was any.
// The process itself need have none, if it only starts those that do. It never complains.
bool targets_add_family(struct targets *targets, uint32_t pid);

// Returns how many profiles the directory gave, or -1 with errno set.
int targets_add_directory(struct targets *targets, const char *directory);

// The latest scan of that profile's process, or NULL.
const struct fresh_scan *fresh_scan_of(const struct targets *targets,
                                       const struct hs_header *header);

void targets_free(struct targets *targets);

#endif
