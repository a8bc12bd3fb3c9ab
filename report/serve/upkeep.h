// What `serve` does to its directories between requests: it has a child archive the profiles of
// processes that died abruptly, and it prunes. No profile is deleted before it is archived and the
// fleet has its last figures.
#ifndef HEAPSIEVE_REPORT_SERVE_UPKEEP_H
#define HEAPSIEVE_REPORT_SERVE_UPKEEP_H

#include "report/keep/prune.h"
#include "report/serve/fleet.h"
#include "report/symbolize/search.h"

struct upkeep {
    struct limits limits;
    const char *archive; // or NULL
    struct limits archive_limits;

    directory_list directories;
    directory_list symbols; // borrowed
    unsigned *troubles;     // for each directory, and then the archive: those that it has told of
    struct index deaths;    // of the profiles that are still there, by file and start
    VECTOR(bool) is_saved;
    pid_t child;
    uint64_t *at_work; // shared with the child: the start of the profile that it has in hand
    uint64_t sweep_due_ns;
    uint64_t retry_due_ns;
};

// It does nothing until the first three are changed.
#define UPKEEP_DEFAULTS                                                          \
    {                                                                            \
        .limits = {NO_LIMIT, NO_LIMIT}, .archive_limits = { NO_LIMIT, NO_LIMIT } \
    }

// Complains and returns false if the settings cannot work. Close it whatever the result.
bool upkeep_open(struct upkeep *upkeep, char *const *directories, directory_list symbols);

// To be called about once a second. It passes over some calls if there are very many profiles.
void upkeep_tick(struct upkeep *upkeep, struct fleet *fleet);

// Archives the last deaths first, since a service and its watcher often stop together.
void upkeep_close(struct upkeep *upkeep, struct fleet *fleet);

#endif
