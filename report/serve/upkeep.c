#include "report/serve/upkeep.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/words.h"
#include "report/keep/archive.h"
#include "report/serve/child.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// Looking at the directories takes at most one part of the time in REST_FACTOR.
enum { REST_FACTOR = 200, MOST_REST_SECONDS = 10, RETRY_SECONDS = 5 };

// A trouble is told when it begins. Those of pruning are its outcomes.
enum { TROUBLE_UNREADABLE = PRUNE_OUTCOMES, TROUBLE_DAMAGED, TROUBLE_TOO_LARGE };

struct troubles {
    unsigned before;
    unsigned now;
};

struct watched {
    struct listing listing;
    struct troubles troubles;
    struct fleet *fleet;
};

struct death {
    const struct listing *listing;
    const struct listed_profile *listed;
    bool is_retry;
};

struct sweep {
    struct upkeep *upkeep;
    struct index deaths;
    VECTOR(bool) is_saved;
    VECTOR(struct death) unsaved;
    bool has_new_death;
};

static bool begins(struct troubles *troubles, unsigned trouble) {
    bool is_new = !((troubles->before | troubles->now) & 1u << trouble);
    troubles->now |= 1u << trouble;
    return is_new;
}

static void watch(struct watched *watched, const char *directory) {
    const struct listing *listing = &watched->listing;
    int error = listing_open(&watched->listing, directory);
    if (error && begins(&watched->troubles, TROUBLE_UNREADABLE))
        complain("cannot read %s: %s", directory, strerror(error));
    if (listing->problems.count && begins(&watched->troubles, TROUBLE_DAMAGED))
        complain("left alone %s", listing->problems.items[0]);
}

static void tell(const char *path, enum prune_outcome outcome, int error, void *data) {
    struct watched *watched = data;
    if (outcome != PRUNE_DELETED && outcome != PRUNE_RUNNING && outcome != PRUNE_UNSAVED &&
        begins(&watched->troubles, outcome))
        complain("%s %s: %s", outcome == PRUNE_FAILED ? "cannot delete" : "kept", path,
                 prune_reason(outcome, error));
}

static bool has_died(struct watched *watched, const struct listed_profile *listed) {
    struct opened_profile file;
    if (!listing_reopen(&watched->listing, listed, &file)) return false;
    close(file.descriptor);
    if (file.liveness == LIVENESS_UNKNOWN &&
        listed->changed_unix_ns + SECOND_NS < clock_now_ns(CLOCK_REALTIME)) {
        char *path = listing_path(&watched->listing, listed->name);
        tell(path, PRUNE_UNKNOWN, 0, watched);
        free(path);
    }
    return file.liveness == LIVENESS_GONE && file.header.end == HS_END_NONE;
}

// What was saved is remembered, or it would be saved again whenever the archive was pruned.
static void find_deaths(struct sweep *sweep, struct watched *watched) {
    struct upkeep *upkeep = sweep->upkeep;
    for (size_t i = 0; i < watched->listing.profiles.count; i++) {
        struct listed_profile *listed = &watched->listing.profiles.items[i];
        listed->awaits_saving = !listed->has_end && !listed->is_users;
        if (!listed->awaits_saving || !has_died(watched, listed)) continue;
        uint64_t device = listed->status.st_dev, inode = listed->status.st_ino;
        uint32_t number;
        bool is_new = INDEX_ADD(&upkeep->deaths, &number, device, inode, listed->started_unix_ns);
        if (is_new) PUSH(upkeep->is_saved, false);
        bool is_saved = upkeep->is_saved.items[number] || archive_has(upkeep->archive, listed);
        listed->awaits_saving = !is_saved;
        if (!INDEX_ADD(&sweep->deaths, &number, device, inode, listed->started_unix_ns)) continue;
        PUSH(sweep->is_saved, is_saved);
        if (!is_saved) PUSH(sweep->unsaved, (struct death){&watched->listing, listed, !is_new});
        sweep->has_new_death |= is_new && !is_saved;
    }
}

// The profile that the last child died of is saved without its names.
static _Noreturn void save_all(const struct sweep *sweep) {
    const struct upkeep *upkeep = sweep->upkeep;
    struct model model = {0};
    struct naming naming = {.model = &model, .search.directories = upkeep->symbols};
    uint64_t fatal_ns = *upkeep->at_work;
    for (size_t i = 0; i < sweep->unsaved.count; i++) {
        const struct death *death = &sweep->unsaved.items[i];
        bool was_fatal = fatal_ns && death->listed->started_unix_ns == fatal_ns;
        *upkeep->at_work = death->listed->started_unix_ns;
        alarm(CHILD_SECONDS);
        archive_save(upkeep->archive, death->listing, death->listed, was_fatal ? NULL : &naming,
                     death->is_retry);
    }
    *upkeep->at_work = 0;
    _exit(STATUS_OK);
}

static void start_saving(const struct sweep *sweep, struct fleet *fleet) {
    struct upkeep *upkeep = sweep->upkeep;
    uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    if (!sweep->unsaved.count || (!sweep->has_new_death && now_ns < upkeep->retry_due_ns)) return;
    fleet_refresh(fleet); // the child may put a snapshot in a profile's place
    pid_t child = fork_bounded();
    if (!child) save_all(sweep);
    upkeep->child = child < 0 ? 0 : child;
    upkeep->retry_due_ns = now_ns + (uint64_t)RETRY_SECONDS * SECOND_NS;
}

static void count_last_figures(void *data) {
    struct watched *watched = data;
    if (watched->fleet) fleet_refresh(watched->fleet);
}

static void keep_within(struct watched *watched, struct limits limits) {
    if (!has_limit(limits)) return;
    const char *directory = watched->listing.directory;
    struct pruned pruned =
        prune(&watched->listing, &(struct pruner){.limits = limits,
                                                  .tell = tell,
                                                  .before_deleting = count_last_figures,
                                                  .data = watched});
    size_t count = pruned.counts[PRUNE_DELETED];
    if (count)
        complain("%s: deleted %zu old profile%s, %s", directory, count, count == 1 ? "" : "s",
                 say_bytes((double)pruned.deleted_bytes).text);
    if (pruned.left_bytes > limits.bytes && begins(&watched->troubles, TROUBLE_TOO_LARGE))
        complain("%s holds %s, above its limit, in profiles that cannot be deleted now", directory,
                 say_bytes((double)pruned.left_bytes).text);
}

static void remember(struct upkeep *upkeep, const struct sweep *sweep) {
    index_free(&upkeep->deaths);
    upkeep->deaths = sweep->deaths;
    upkeep->is_saved.count = 0;
    for (size_t i = 0; i < sweep->is_saved.count; i++)
        PUSH(upkeep->is_saved, sweep->is_saved.items[i]);
}

// Returns the processor time that it took to look. Deleting happens once, and must delay no later
// sweep.
static uint64_t sweep_all(struct upkeep *upkeep, struct fleet *fleet) {
    uint64_t start_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
    size_t served = upkeep->directories.count, count = served + has_limit(upkeep->archive_limits);
    struct watched *all = zeroed(count, sizeof *all);
    struct sweep sweep = {.upkeep = upkeep};
    for (size_t i = 0; i < count; i++) {
        all[i].troubles.before = upkeep->troubles[i];
        all[i].fleet = i < served ? fleet : NULL;
        watch(&all[i], i < served ? upkeep->directories.items[i] : upkeep->archive);
        if (upkeep->archive && i < served) find_deaths(&sweep, &all[i]);
    }
    remember(upkeep, &sweep);
    uint64_t looked_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    for (size_t i = 0; i < count; i++)
        keep_within(&all[i], i < served ? upkeep->limits : upkeep->archive_limits);
    start_saving(&sweep, fleet);
    for (size_t i = 0; i < count; i++) {
        upkeep->troubles[i] = all[i].troubles.now;
        listing_close(&all[i].listing);
    }
    free(sweep.unsaved.items);
    free(sweep.is_saved.items);
    free(all);
    return looked_ns;
}

bool upkeep_open(struct upkeep *upkeep, char *const *directories, directory_list symbols) {
    for (; *directories; directories++) PUSH(upkeep->directories, *directories);
    if (!upkeep->archive && has_limit(upkeep->archive_limits))
        return complain("--archive-max-age and --archive-max-size need --archive");
    if (upkeep->archive && !archive_prepare(upkeep->archive, upkeep->directories)) return false;
    if (!upkeep->archive && !has_limit(upkeep->limits)) return true;
    upkeep->symbols = symbols;
    upkeep->troubles = zeroed(upkeep->directories.count + 1, sizeof *upkeep->troubles);
    void *shared = mmap(NULL, sizeof *upkeep->at_work, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    upkeep->at_work = allocated(shared == MAP_FAILED ? NULL : shared);
    return true;
}

static bool is_idle(struct upkeep *upkeep, int wait_flags) {
    if (upkeep->child && waitpid(upkeep->child, NULL, wait_flags) != 0) upkeep->child = 0;
    return !upkeep->child;
}

void upkeep_tick(struct upkeep *upkeep, struct fleet *fleet) {
    uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    if (!upkeep->at_work || !is_idle(upkeep, WNOHANG) || now_ns < upkeep->sweep_due_ns) return;
    uint64_t rest_ns = sweep_all(upkeep, fleet) * REST_FACTOR;
    uint64_t most_ns = (uint64_t)MOST_REST_SECONDS * SECOND_NS;
    upkeep->sweep_due_ns = now_ns + (rest_ns < most_ns ? rest_ns : most_ns);
}

void upkeep_close(struct upkeep *upkeep, struct fleet *fleet) {
    if (upkeep->at_work) {
        upkeep->retry_due_ns = 0;
        if (upkeep->archive && is_idle(upkeep, 0)) sweep_all(upkeep, fleet);
        is_idle(upkeep, 0);
        munmap(upkeep->at_work, sizeof *upkeep->at_work);
    }
    free((void *)upkeep->directories.items);
    free(upkeep->troubles);
    free(upkeep->is_saved.items);
    index_free(&upkeep->deaths);
}
