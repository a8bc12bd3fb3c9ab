#include "report/load/selection.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/process/proc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_FILES_NAMED = 5, SCORES = 7 };

// Where a profile lies.
struct place {
    size_t target;
    size_t ordinal; // within a snapshot of several
};

// The best copy so far of one process's profile.
struct copy {
    struct place place;
    uint64_t scores[SCORES]; // the first that differs decides
    bool is_counted;
};

struct selection {
    const struct targets *targets;
    profile_visitor *visit; // NULL during the survey
    void *data;
    struct omissions *omissions;
    struct index processes;
    VECTOR(struct copy) copies;
    size_t counted, filtered, duplicates, unsound;
    bool lacks_short_processes;
    char *first_problem;
};

static bool is_listed(const struct targets *targets, size_t target) {
    return target < targets->is_listed.count && targets->is_listed.items[target];
}

static bool is_better(const struct copy *one, const struct copy *other) {
    for (size_t i = 0; i < SCORES; i++)
        if (one->scores[i] != other->scores[i]) return one->scores[i] > other->scores[i];
    return false;
}

// Returns the best copy of this profile, or NULL if its header does not say when it started. A pid
// alone is used again by exec, and by every container.
static struct copy *best_copy(struct selection *selection, const struct profile_file *file,
                              struct place place) {
    const struct profile *profile = &file->profile;
    const struct hs_header *header = &profile->header;
    if (!header->started_monotonic_ns) return NULL;
    struct copy copy = {.place = place,
                        .scores = {header->updated_ns, header->end != HS_END_NONE,
                                   header->allocated_bytes, file->running, !profile->caught_running,
                                   !profile->is_from_partial_set, is_snapshot(header)}};
    uint32_t number;
    if (INDEX_ADD(&selection->processes, &number, header->pid, header->started_unix_ns,
                  header->started_monotonic_ns))
        PUSH(selection->copies, copy);
    struct copy *best = &selection->copies.items[number];
    if (!best->is_counted && is_better(&copy, best)) *best = copy;
    return best;
}

static void note_short_processes(struct selection *selection, const struct profile *profile) {
    const struct targets *targets = selection->targets;
    if (!profile->header.min_lifetime_ns || selection->lacks_short_processes ||
        targets->filter.needs_running || !(targets->has_directory || profile->is_from_partial_set))
        return;
    selection->lacks_short_processes = selection->omissions->lacks_profiles = true;
    PUSH(selection->omissions->notices,
         text_format("Any process that ended within %s left no profile, and is in no figure. Unset "
                     "HEAPSIEVE_MIN_LIFETIME to count them all.",
                     say_duration(profile->header.min_lifetime_ns).text));
}

static bool take_profile(struct selection *selection, const struct profile_file *file,
                         struct place place) {
    struct copy *best = best_copy(selection, file, place);
    if (!selection->visit) return true;
    struct omissions *omissions = selection->omissions;
    if (best && (best->place.target != place.target || best->place.ordinal != place.ordinal)) {
        if (selection->duplicates++ < MOST_FILES_NAMED)
            PUSH(omissions->notices,
                 text_format("%s holds another copy of the profile of process %" PRIu32
                             ", which is "
                             "counted once, from %s. To read the other copy, name it alone.",
                             file->path, file->profile.header.pid,
                             selection->targets->paths.items[best->place.target]));
        return true;
    }
    if (best) best->is_counted = true;
    if (!process_filter_keeps(&selection->targets->filter, file)) {
        selection->filtered++;
        return true;
    }
    note_short_processes(selection, &file->profile);
    if (file->profile.is_from_partial_set && !omissions->lacks_profiles) {
        omissions->lacks_profiles = true;
        PUSH(omissions->notices,
             text_format("A file that could not be read was left out of the snapshot %s, so the "
                         "figures may lack a process. Take it again without that file.",
                         file->path));
    }
    selection->counted++;
    return selection->visit(file, selection->data);
}

// Returns whether the reading goes on.
static bool take_problem(struct selection *selection, struct place place, const char *problem) {
    const char *path = selection->targets->paths.items[place.target];
    selection->omissions->lacks_profiles = true;
    if (!selection->visit) return true;
    if (!is_listed(selection->targets, place.target)) return complain("%s %s", path, problem);
    if (!selection->first_problem) selection->first_problem = text_format("%s %s", path, problem);
    if (selection->unsound++ < MOST_FILES_NAMED)
        PUSH(selection->omissions->notices,
             text_format("%s %s%s %s left out, so the figures may lack a process. Move it out of "
                         "the directory, or name the other files.",
                         path, problem, ends_with(problem, ".") ? "" : ".",
                         place.ordinal ? "The rest of it is" : "It is"));
    return true;
}

static void add_fresh_scan(const struct targets *targets, struct profile *profile) {
    const struct fresh_scan *scan = fresh_scan_of(targets, &profile->header);
    if (!scan) return;
    profile->scan.count = 0;
    words_append(&profile->scan, scan->words.items, scan->words.count);
}

static bool read_target(struct selection *selection, size_t target) {
    const struct targets *targets = selection->targets;
    struct place place = {target, 0};
    struct profile_file file;
    char *problem = profile_file_try(targets->paths.items[target], &file);
    file.live_pid = target < targets->pids.count ? targets->pids.items[target] : 0;
    if (!problem && selection->visit) profile_file_measure(&file);
    bool goes_on = true;
    for (bool has_profile = !problem; has_profile; place.ordinal++) {
        add_fresh_scan(targets, &file.profile);
        goes_on = take_profile(selection, &file, place);
        has_profile = goes_on && profile_file_next(&file, &problem);
    }
    if (problem) goes_on = take_problem(selection, place, problem);
    free(problem);
    profile_file_close(&file);
    return goes_on;
}

// Finds the best sound copies before any is counted. A pipe can be read only once, so its profile
// counts if it is better than those, and comes before them.
static void survey(struct selection *selection) {
    const struct targets *targets = selection->targets;
    if (targets->paths.count == 1 && (!is_listed(targets, 0) || targets->run_id)) return;
    struct stat status;
    for (size_t i = 0; i < targets->paths.count; i++)
        if (stat(targets->paths.items[i], &status) == 0 && S_ISREG(status.st_mode))
            read_target(selection, i);
}

static void add_rest(struct omissions *omissions, size_t count, const char *what) {
    if (count > MOST_FILES_NAMED)
        PUSH(omissions->notices, text_format("%zu more %s.", count - MOST_FILES_NAMED, what));
}

// As in "12 (nginx), 13, 14 and 5 more". A name is not repeated.
static char *list_processes(const uint32_t *pids, size_t count) {
    char *text = NULL, *previous = NULL;
    for (size_t i = 0; i < count && i < MOST_FILES_NAMED; i++) {
        char *name = proc_name(pids[i]);
        text_append(&text, "%s%" PRIu32, !i ? "" : i + 1 < count ? ", " : " and ", pids[i]);
        if (*name && (!previous || strcmp(name, previous) != 0)) text_append(&text, " (%s)", name);
        free(previous);
        previous = name;
    }
    if (count > MOST_FILES_NAMED) text_append(&text, " and %zu more", count - MOST_FILES_NAMED);
    free(previous);
    return text;
}

static void add_unprofiled(struct omissions *omissions, const struct targets *targets) {
    size_t count = targets->unprofiled.count;
    if (!count) return;
    char *list = list_processes(targets->unprofiled.items, count);
    char *text = count > 1 ? text_format("Each of %zu processes, %s,", count, list)
                           : text_format("Process %" PRIu32, targets->unprofiled.items[0]);
    text_append(&text,
                " has no profile that can be read, so its memory is not seen. `heapsieve report "
                "%" PRIu32 "` says why. To leave it out, name the others' profiles.",
                targets->unprofiled.items[0]);
    PUSH(omissions->notices, text);
    omissions->lacks_profiles = true;
    free(list);
}

static bool has_pid(const uint32_t *pids, size_t count, uint32_t pid) {
    for (size_t i = 0; i < count; i++)
        if (pids[i] == pid) return true;
    return false;
}

// Another target may have named one after all.
static void add_passed_over(struct omissions *omissions, const struct targets *targets) {
    pid_list pids = {0};
    for (size_t i = 0; i < targets->passed_over.count; i++) {
        uint32_t pid = targets->passed_over.items[i];
        if (!has_pid(targets->pids.items, targets->pids.count, pid) &&
            !has_pid(pids.items, pids.count, pid))
            PUSH(pids, pid);
    }
    char *list = list_processes(pids.items, pids.count);
    if (list)
        PUSH(omissions->notices,
             text_format("%zu descendant%s left out: %s. Add --children to include %s.", pids.count,
                         pids.count > 1 ? "s are" : " is", list, pids.count > 1 ? "them" : "it"));
    free(list);
    free(pids.items);
}

// Complains and returns false if the filter left nothing.
static bool add_filtered(struct selection *selection) {
    char *text = describe_process_filter(&selection->targets->filter, selection->counted,
                                         selection->filtered);
    PUSH(selection->omissions->notices, text);
    return selection->counted || complain("%s", text);
}

bool select_profiles(const struct targets *targets, profile_visitor *visit, void *data,
                     struct omissions *omissions) {
    *omissions = (struct omissions){0};
    struct selection selection = {.targets = targets, .data = data, .omissions = omissions};
    survey(&selection);
    selection.visit = visit;
    bool sound = true;
    for (size_t i = 0; sound && i < targets->paths.count; i++) sound = read_target(&selection, i);
    if (sound && selection.filtered) sound = add_filtered(&selection);
    if (sound && !selection.counted)
        sound = complain("%s", selection.first_problem ? selection.first_problem
                                                       : "the profiles changed while being read");
    add_rest(omissions, selection.duplicates, "of the copies are not counted");
    add_rest(omissions, selection.unsound, "of the files could not be read, and are left out");
    add_unprofiled(omissions, targets);
    add_passed_over(omissions, targets);
    free(selection.first_problem);
    free(selection.copies.items);
    index_free(&selection.processes);
    return sound;
}

void omissions_print(const struct omissions *omissions) {
    for (size_t i = 0; i < omissions->notices.count; i++)
        complain("%s", omissions->notices.items[i]);
}

void omissions_free(struct omissions *omissions) {
    for (size_t i = 0; i < omissions->notices.count; i++) free(omissions->notices.items[i]);
    free((void *)omissions->notices.items);
}
