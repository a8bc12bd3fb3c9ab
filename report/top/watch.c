#include "report/top/watch.h"

#include "report/analyse/pools.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/load/running.h"
#include "report/model/notices.h"
#include "report/model/profile_names.h"
#include "report/model/python.h"
#include "report/process/liveness.h"
#include "report/process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Returns false, with errno set, if the profile cannot be opened. One that is known is skipped.
static bool add_process(struct watch *watch, const char *path, uint32_t live_pid) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct hs_header header;
    uint32_t number;
    if (!profile_file_peek(path, &header) ||
        !INDEX_ADD(&watch->known, &number, header.pid, header.started_monotonic_ns)) {
        close(descriptor);
        return true;
    }
    if (!watch->watched.count) watch->origin = header;
    PUSH(watch->watched, (struct watched){.descriptor = descriptor, .live_pid = live_pid});
    PUSH(watch->model.processes,
         (struct process){.outer_pid = proc_outer_pid(
                              live_pid ? live_pid : profile_writer(path, &header), header.pid),
                          .program = NONE});
    return true;
}

// A process may end at any moment, so one that cannot be opened is no error.
static void add_descendants(struct watch *watch) {
    struct targets targets = {0};
    targets_add_family(&targets, watch->ancestor);
    for (size_t i = 0; i < targets.paths.count; i++)
        add_process(watch, targets.paths.items[i], targets.pids.items[i]);
    targets_free(&targets);
}

static void release(struct watched *watched) {
    close(watched->descriptor);
    free(watched->nodes.items);
}

static void remove_process(struct watch *watch, size_t index) {
    struct process *process = &watch->model.processes.items[index];
    struct watched *watched = &watch->watched.items[index];
    watch->ended_allocated_bytes += process->header.allocated_bytes;
    free((void *)process->command.items);
    release(watched);
    size_t later = (watch->model.processes.count = --watch->watched.count) - index;
    memmove(process, process + 1, later * sizeof *process);
    memmove(watched, watched + 1, later * sizeof *watched);
}

static void add_new_frames(struct watch *watch, size_t index, const struct profile_file *file) {
    const struct profile *profile = &file->profile;
    struct watched *watched = &watch->watched.items[index];
    if (watched->nodes.count >= profile->frames.count) return;
    struct profile_names names = name_profile(&watch->naming, file);
    if (profile->program != NONE)
        watch->model.processes.items[index].program = names.modules[profile->program];
    for (size_t i = watched->nodes.count; i < profile->frames.count; i++) {
        uint32_t caller = profile->frames.items[i].caller, number;
        struct node node = node_new(
            &watch->model, caller == NONE ? NONE : watched->nodes.items[caller], names.frames[i]);
        if (INDEX_ADD(&watch->nodes, &number, node.caller, node.frame))
            PUSH(watch->model.nodes, node);
        PUSH(watched->nodes, number);
    }
    profile_names_free(&names);
}

static uint32_t number_site(struct watch *watch, size_t index, const struct profile_site *record) {
    uint32_t node =
        record->frame == NONE ? NONE : watch->watched.items[index].nodes.items[record->frame];
    uint32_t number;
    if (INDEX_ADD(&watch->sites, &number, node, record->stack_end)) {
        PUSH(watch->model.sites, (struct site){.node = node, .stack_end = record->stack_end});
        PUSH(watch->ended, (struct sums){0});
    }
    return number;
}

// Of a process that leaves, only what it allocated still counts.
static void read_sites(struct watch *watch, size_t index, const struct profile *profile,
                       bool leaves) {
    struct process *process = &watch->model.processes.items[index];
    process->sums = (struct sums){.is_whole = true};
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *record = &profile->sites.items[i];
        uint32_t site = number_site(watch, index, record);
        struct sums sums = {.views[VIEW_TOTAL] = record->views[VIEW_TOTAL],
                            .max_interval_bytes = record->max_interval_bytes};
        if (leaves)
            sums_add(&watch->ended.items[site], &sums);
        else
            sums = sums_of_site(record);
        sums_add(&watch->model.sites.items[site].sums, &sums);
        sums_add(&process->sums, &sums);
    }
}

static void take_profile(struct watch *watch, size_t index, const struct profile_file *file) {
    struct process *process = &watch->model.processes.items[index];
    const struct hs_text *command = file->profile.command;
    if (command && command->bytes && !process->command.count)
        PUSH(process->command, intern_bytes(&watch->model.strings, command->text, command->bytes));
    process->header = file->profile.header;
    process->running = file->running;
    process->seen_ns = running_now_ns(&process->header);
    add_new_frames(watch, index, file);
    bool leaves = !file->running && watch->watched.count > 1;
    read_sites(watch, index, &file->profile, leaves);
    if (leaves) remove_process(watch, index);
}

static bool read_process(struct watch *watch, size_t index) {
    char *path = text_format("/proc/self/fd/%d", watch->watched.items[index].descriptor);
    struct profile_file file;
    bool is_read = profile_file_open(path, &file);
    if (is_read) {
        file.live_pid = watch->watched.items[index].live_pid;
        take_profile(watch, index, &file);
        profile_file_close(&file);
    }
    free(path);
    return is_read;
}

static void take_reading(struct watch *watch) {
    struct model *model = &watch->model;
    struct reading *reading = &watch->readings[++watch->reading_count % WATCH_READINGS];
    reading->ns = running_now_ns(&watch->origin);
    reading->sites.count = 0;
    model->sums = (struct sums){.is_whole = true};
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct sums *sums = &model->sites.items[i].sums;
        sums_add(&model->sums, sums);
        PUSH(reading->sites,
             (struct site_reading){sums->views[VIEW_TOTAL], sums->views[VIEW_LIVE]});
    }
    model->allocated_bytes = watch->ended_allocated_bytes;
    model->dropped_samples = model->notices.count = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        model->allocated_bytes += model->processes.items[i].header.allocated_bytes;
        model->dropped_samples += model->processes.items[i].header.dropped_samples;
    }
    for (size_t i = 0; i < watch->omissions.notices.count; i++)
        add_notice(model, text_copy(watch->omissions.notices.items[i]));
    add_notices(model);
    if (!watch->blames_pools) pass_over_pools(model, NULL);
}

// From the last to the first, so that if all have ended, the one that stays is the first.
bool watch_refresh(struct watch *watch) {
    if (watch->ancestor) add_descendants(watch);
    for (size_t i = 0; i < watch->model.sites.count; i++)
        watch->model.sites.items[i].sums = watch->ended.items[i];
    for (size_t i = watch->watched.count; i--;)
        if (!read_process(watch, i)) return false;
    take_reading(watch);
    return true;
}

bool watch_open(struct watch *watch, const char *target, bool wants_descendants,
                directory_list symbols, bool blames_pools) {
    *watch = (struct watch){.naming = {.model = &watch->model, .search.directories = symbols},
                            .blames_pools = blames_pools};
    running_list found;
    bool is_open = running_find(target, wants_descendants, &found, &watch->omissions);
    if (is_open && wants_descendants && found.items->pid)
        watch->ancestor = (uint32_t)strtoul(target, NULL, 10);
    for (size_t i = 0; is_open && i < found.count; i++)
        is_open = add_process(watch, found.items[i].path, found.items[i].pid) ||
                  complain("%s cannot be read: %s", found.items[i].path, strerror(errno));
    running_list_free(&found);
    return is_open && (watch->watched.count || complain("%s has just ended", target)) &&
           watch_refresh(watch);
}

const struct reading *earliest_reading(const struct watch *watch) {
    size_t count = watch->reading_count;
    size_t number = count == 1 ? 0 : count <= WATCH_READINGS ? 1 : count - WATCH_READINGS + 1;
    return &watch->readings[number % WATCH_READINGS];
}

const struct reading *latest_reading(const struct watch *watch) {
    return &watch->readings[watch->reading_count % WATCH_READINGS];
}

void watch_close(struct watch *watch) {
    for (size_t i = 0; i < watch->watched.count; i++) release(&watch->watched.items[i]);
    free(watch->watched.items);
    free(watch->ended.items);
    index_free(&watch->nodes);
    index_free(&watch->sites);
    index_free(&watch->known);
    for (size_t i = 0; i < WATCH_READINGS; i++) free(watch->readings[i].sites.items);
    omissions_free(&watch->omissions);
    naming_free(&watch->naming);
    model_free(&watch->model);
}
