#include "report/keep/prune.h"

#include "report/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOTABLE_SPARE_BYTES = 1 << 20 };

struct pruning {
    const struct listing *listing;
    const struct pruner *pruner;
    struct pruned result;
    VECTOR(const struct listed_profile *) chosen;
};

const char *prune_reason(enum prune_outcome outcome, int error) {
    static const char *const reasons[PRUNE_OUTCOMES] = {
        [PRUNE_RUNNING] = "its process is running",
        [PRUNE_USERS] = "it is a snapshot that someone took. `prune --snapshots` deletes those.",
        [PRUNE_UNSAVED] = "it is not in the archive yet",
        [PRUNE_LINKED] = "it has another hard link, so deleting it would free nothing",
        [PRUNE_UNKNOWN] =
            "whether its process runs cannot be told. Try as its owner, in its container.",
    };
    return outcome == PRUNE_FAILED ? strerror(error) : reasons[outcome];
}

static uint64_t disk_bytes(const struct stat *status) {
    return (uint64_t)status->st_blocks * S_BLKSIZE;
}

static void conclude(struct pruning *pruning, const struct listed_profile *listed,
                     enum prune_outcome outcome, int error) {
    pruning->result.counts[outcome]++;
    if (!pruning->pruner->tell) return;
    char *path = listing_path(pruning->listing, listed->name);
    pruning->pruner->tell(path, outcome, error, pruning->pruner->data);
    free(path);
}

static enum prune_outcome judge(const struct pruning *pruning, const struct listed_profile *listed,
                                const struct opened_profile *file) {
    if (listed->is_users && !pruning->pruner->deletes_snapshots) return PRUNE_USERS;
    if (file->liveness == LIVENESS_HELD) return PRUNE_RUNNING;
    if (file->liveness == LIVENESS_UNKNOWN) return PRUNE_UNKNOWN;
    if (listed->awaits_saving && file->header.end == HS_END_NONE) return PRUNE_UNSAVED;
    return file->status.st_nlink > 1 ? PRUNE_LINKED : PRUNE_DELETED;
}

static void choose(struct pruning *pruning, const struct listed_profile *listed) {
    struct opened_profile file;
    if (listing_reopen(pruning->listing, listed, &file)) {
        enum prune_outcome outcome = judge(pruning, listed, &file);
        close(file.descriptor);
        if (outcome != PRUNE_DELETED) {
            conclude(pruning, listed, outcome, 0);
            return;
        }
        PUSH(pruning->chosen, listed);
    }
    pruning->result.left_bytes -= disk_bytes(&listed->status);
}

// Another file may take the name at any moment. So the name is first changed to one that nobody
// else uses, and checked there. A full disk or NFS may refuse that. Returns an error number.
static int unlink_checked(const struct listing *listing, const char *name,
                          const struct stat *file) {
    int directory = listing->descriptor;
    char aside[64];
    snprintf(aside, sizeof aside, ".heapsieve-%d-%ju", getpid(), (uintmax_t)file->st_ino);
    bool is_aside = renameat2(directory, name, directory, aside, RENAME_NOREPLACE) == 0;
    const char *checked = is_aside ? aside : name;
    int error = !listing_names(listing, checked, file) ? ENOENT
                : unlinkat(directory, checked, 0) != 0 ? errno
                                                       : 0;
    if (error && is_aside) renameat2(directory, aside, directory, name, RENAME_NOREPLACE);
    return error;
}

static void delete_profile(struct pruning *pruning, const struct listed_profile *listed) {
    const struct listing *listing = pruning->listing;
    struct opened_profile file;
    if (!listing_reopen(listing, listed, &file)) return;
    enum prune_outcome outcome = judge(pruning, listed, &file);
    int error = outcome != PRUNE_DELETED || pruning->pruner->is_dry_run
                    ? 0
                    : unlink_checked(listing, listed->name, &file.status);
    close(file.descriptor);
    if (error == ENOENT) return;
    if (error) outcome = PRUNE_FAILED;
    *(outcome == PRUNE_DELETED ? &pruning->result.deleted_bytes : &pruning->result.left_bytes) +=
        disk_bytes(&listed->status);
    conclude(pruning, listed, outcome, error);
}

// A process that gave up root could not shorten its own file. That would kill one that maps it.
static void shorten(struct pruning *pruning, const struct listed_profile *listed) {
    struct opened_profile file;
    if (!listing_reopen(pruning->listing, listed, &file)) return;
    if (file.liveness == LIVENESS_GONE && !is_snapshot(&file.header) && file.status.st_nlink == 1 &&
        truncate(file.path, (off_t)file.header.used_bytes) == 0) {
        futimens(file.descriptor, (struct timespec[]){file.status.st_atim, file.status.st_mtim});
        pruning->result.shortened++;
        if (fstat(file.descriptor, &file.status) == 0)
            pruning->result.left_bytes -= disk_bytes(&listed->status) - disk_bytes(&file.status);
    }
    close(file.descriptor);
}

struct pruned prune(const struct listing *listing, const struct pruner *pruner) {
    struct pruning pruning = {.listing = listing, .pruner = pruner};
    const struct listed_profile *profiles = listing->profiles.items;
    size_t count = listing->profiles.count, first_kept = 0;
    for (size_t i = 0; i < count; i++) pruning.result.left_bytes += disk_bytes(&profiles[i].status);
    uint64_t now_ns = clock_now_ns(CLOCK_REALTIME);
    for (; first_kept < count; first_kept++) {
        uint64_t changed_ns = profiles[first_kept].changed_unix_ns;
        bool is_old = changed_ns < now_ns && now_ns - changed_ns > pruner->limits.age_ns;
        if (!is_old && pruning.result.left_bytes <= pruner->limits.bytes) break;
        choose(&pruning, &profiles[first_kept]);
    }
    if (pruning.chosen.count && pruner->before_deleting) pruner->before_deleting(pruner->data);
    for (size_t i = 0; i < pruning.chosen.count; i++)
        delete_profile(&pruning, pruning.chosen.items[i]);
    for (size_t i = first_kept; i < count && !pruner->is_dry_run; i++)
        if (profiles[i].spare_bytes >= NOTABLE_SPARE_BYTES && !profiles[i].is_users)
            shorten(&pruning, &profiles[i]);
    free((void *)pruning.chosen.items);
    return pruning.result;
}
