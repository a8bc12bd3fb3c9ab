// heapsieve prune: deletes the old profiles of processes that have ended.
#include "report/keep/prune.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_AGE_SECONDS = 7 * 86400 };

static const struct flag flags[] = {
    {"max-age", 0, "TIME", "delete what has not changed for this long, such as 12h or 30d", set_age,
     &(const size_t){offsetof(struct pruner, limits.age_ns)}},
    {"max-size", 0, "SIZE", "delete the oldest until each directory's profiles fit, such as 500M",
     set_size, &(const size_t){offsetof(struct pruner, limits.bytes)}},
    {"snapshots", 0, NULL, "delete the snapshots that someone took, too", set_switch,
     &(const size_t){offsetof(struct pruner, deletes_snapshots)}},
    {"dry-run", 'n', NULL, "say what would be deleted, and change nothing", set_switch,
     &(const size_t){offsetof(struct pruner, is_dry_run)}},
};

static const struct usage usage = {
    "[FLAG...] DIR...",
    "Deletes old profiles of processes that have ended. With no limit given, old is 7 days. It "
    "never deletes the profile of a process that may be running, or a file that is not a profile, "
    "and it enters no subdirectory.",
    flags, COUNT_OF(flags), false};

// Takes the text.
static void put_line(char *text) {
    char *printable = text_printable(text);
    puts(printable);
    free(printable);
    free(text);
}

static const char *verb(const struct pruner *pruner) {
    return pruner->is_dry_run ? "would delete" : "deleted";
}

static void tell(const char *path, enum prune_outcome outcome, int error, void *data) {
    if (outcome == PRUNE_DELETED)
        put_line(text_format("%s %s", verb(data), path));
    else if (outcome == PRUNE_FAILED)
        complain("cannot delete %s: %s", path, prune_reason(outcome, error));
    else if (outcome != PRUNE_RUNNING)
        put_line(text_format("kept %s: %s", path, prune_reason(outcome, error)));
}

static void put_summary(const struct listing *listing, const struct pruner *pruner,
                        const struct pruned *pruned) {
    size_t count = listing->profiles.count;
    char *line = text_format("%s: %s %zu of %zu profile%s, %s, leaving %s", listing->directory,
                             verb(pruner), pruned->counts[PRUNE_DELETED], count,
                             count == 1 ? "" : "s", say_bytes((double)pruned->deleted_bytes).text,
                             say_bytes((double)pruned->left_bytes).text);
    if (pruned->counts[PRUNE_RUNNING])
        text_append(&line, "; kept %zu still running", pruned->counts[PRUNE_RUNNING]);
    if (pruned->shortened) text_append(&line, "; cut the unused end off %zu", pruned->shortened);
    put_line(line);
}

static int prune_listing(const struct listing *listing, const struct pruner *pruner) {
    for (size_t i = 0; i < listing->problems.count; i++)
        put_line(text_format("kept %s", listing->problems.items[i]));
    struct pruned pruned = prune(listing, pruner);
    put_summary(listing, pruner, &pruned);
    fflush(stdout);
    bool fits = pruned.left_bytes <= pruner->limits.bytes ||
                complain("%s is still above --max-size", listing->directory);
    return fits && !pruned.counts[PRUNE_FAILED] ? STATUS_OK : STATUS_PARTLY_DONE;
}

// A mistake in any name stops it before anything is deleted.
static int prune_all(char **directories, size_t count, const struct pruner *pruner) {
    int status = STATUS_OK;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            struct listing listing;
            int error = listing_open(&listing, directories[i]);
            if (!error && pass) status |= prune_listing(&listing, pruner);
            listing_close(&listing);
            if (!error) continue;
            complain("cannot prune %s: %s", directories[i], strerror(error));
            return STATUS_BAD_INPUT;
        }
    }
    return status;
}

int command_prune(int argc, char **argv) {
    struct pruner pruner = {.limits = {NO_LIMIT, NO_LIMIT}, .tell = tell, .data = &pruner};
    int status, first = parse_flags(&usage, argc, argv, &pruner, &status);
    if (!has_limit(pruner.limits)) pruner.limits.age_ns = (uint64_t)DEFAULT_AGE_SECONDS * SECOND_NS;
    if (first && first < argc) return prune_all(argv + first, (size_t)(argc - first), &pruner);
    if (first) complain("prune needs a directory, as in: heapsieve prune --max-age 2d profiles");
    return status;
}
