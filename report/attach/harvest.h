// Gathers the profiles of an attach, and brings them within the user's reach. Their directories are
// the process's, which may change any name in them at any time. So each is opened once, no link in
// it is followed for a write, and a file is removed only with its owner's rights.
#ifndef HEAPSIEVE_REPORT_ATTACH_HARVEST_H
#define HEAPSIEVE_REPORT_ATTACH_HARVEST_H

#include "report/attach/place.h"
#include "report/load/targets.h"
#include "report/process/proc.h"
#include "report/symbolize/search.h"

// The descriptors outlast the process, and its mount namespace.
struct held_directory {
    int descriptor;
    int root;   // the process's, for its binaries; -1 if it sees the files that we do
    int mounts; // its mount namespace, which would end with it and empty the root; or -1
    char *name; // ours, ending in a slash, or NULL if only /proc leads there
    uint64_t run_id;
};

struct harvested_process {
    uint32_t pid;
    uint32_t own_pid;
};

// All zero is empty.
struct harvest {
    VECTOR(struct held_directory) directories;
    VECTOR(struct harvested_process) processes;
};

// Takes note of a process, and of the profile that it writes to now.
void harvest_watch(struct harvest *harvest, uint32_t pid, const char *path, uint64_t run_id);

// The processes that still write a profile of the same attach, by their pids here.
pid_list harvest_writers(const struct harvest *harvest);

// Whether a watched profile is elsewhere than at the output.
bool harvest_would_move(const struct harvest *harvest, struct named_output output);

// Lists the finished profiles of the watched processes and of forks, by names that will last. Those
// that we cannot name, or that are not where the user asked, are moved into one new snapshot: at
// the output, or else in the current directory. Complains and returns false if that fails.
bool harvest_finish(const struct harvest *harvest, struct named_output output, const char *program,
                    struct targets *kept);

void harvest_free(struct harvest *harvest);

#endif
