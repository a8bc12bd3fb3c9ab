// Keeps a directory within an age and a size. It deletes a file only if that is a profile by its
// contents, and its process is known to have ended.
#ifndef HEAPSIEVE_REPORT_KEEP_PRUNE_H
#define HEAPSIEVE_REPORT_KEEP_PRUNE_H

#include "report/keep/listing.h"

#define NO_LIMIT UINT64_MAX

struct limits {
    uint64_t age_ns;
    uint64_t bytes; // on the disk, of all the profiles in one directory
};

static inline bool has_limit(struct limits limits) {
    return limits.age_ns != NO_LIMIT || limits.bytes != NO_LIMIT;
}

// What became of a profile that the limits called for.
enum prune_outcome {
    PRUNE_DELETED,
    PRUNE_RUNNING,
    PRUNE_USERS,
    PRUNE_UNSAVED,
    PRUNE_LINKED,
    PRUNE_UNKNOWN,
    PRUNE_FAILED,
    PRUNE_OUTCOMES
};

struct pruner {
    struct limits limits;
    bool deletes_snapshots; // the user's own
    bool is_dry_run;
    // Either may be NULL. The second is called at most once, when all that will go has ended.
    void (*tell)(const char *path, enum prune_outcome outcome, int error, void *data);
    void (*before_deleting)(void *data);
    void *data;
};

struct pruned {
    size_t counts[PRUNE_OUTCOMES];
    size_t shortened; // files that stay, and lost the room that they never used
    uint64_t deleted_bytes;
    uint64_t left_bytes;
};

// Deletes what is too old, and then the oldest until the rest fits.
struct pruned prune(const struct listing *listing, const struct pruner *pruner);

// Why a profile was kept, with the remedy if there is one.
const char *prune_reason(enum prune_outcome outcome, int error);

#endif
