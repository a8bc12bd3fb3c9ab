#include "report/top/watch.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/load/running.h"
#include "report/model/notices.h"
#include "report/model/profile_names.h"
#include "report/process/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_new_frames(struct watch *watch, const struct profile_file *file) {
    struct model *model = &watch->model;
    const struct profile *profile = &file->profile;
    if (model->nodes.count >= profile->frames.count) return;
    struct profile_names names = name_profile(&watch->naming, file);
    if (profile->program != NONE) model->processes.items->program = names.modules[profile->program];
    for (size_t i = model->nodes.count; i < profile->frames.count; i++)
        PUSH(model->nodes, (struct node){profile->frames.items[i].caller, names.frames[i]});
    profile_names_free(&names);
}

static void read_sites(struct model *model, const struct profile *profile,
                       struct reading *reading) {
    const struct hs_header *header = &profile->header;
    double changed_bytes =
        fmin((double)header->changed_interval_bytes, (double)header->allocated_bytes);
    model->sites.count = reading->sites.count = 0;
    model->sums = (struct sums){0};
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *record = &profile->sites.items[i];
        struct site site = {.node = record->frame,
                            .stack_end = record->stack_end,
                            .sums.max_interval_bytes =
                                fmax(record->max_interval_bytes, changed_bytes)};
        memcpy(site.sums.views, record->views, sizeof record->views);
        sums_add(&model->sums, &site.sums);
        PUSH(model->sites, site);
        PUSH(reading->sites,
             (struct site_reading){record->views[VIEW_TOTAL], record->views[VIEW_LIVE]});
    }
}

static void take_reading(struct watch *watch, const struct profile_file *file) {
    struct model *model = &watch->model;
    struct process *process = model->processes.items;
    const struct hs_header *header = &file->profile.header;
    struct reading *reading = &watch->readings[++watch->reading_count % WATCH_READINGS];
    const struct hs_text *command = file->profile.command;
    if (command && command->bytes && !process->command.count)
        PUSH(process->command, intern_bytes(&model->strings, command->text, command->bytes));
    process->header = *header;
    process->running = file->running;
    process->seen_ns = reading->ns = running_now_ns(header);
    add_new_frames(watch, file);
    read_sites(model, &file->profile, reading);
    process->sums = model->sums;
    model->dropped_samples = header->dropped_samples;
    model->notices.count = 0;
    add_notices(model);
}

bool watch_refresh(struct watch *watch) {
    char *path = text_format("/proc/self/fd/%d", watch->descriptor);
    struct profile_file file;
    bool is_read = profile_file_open(path, &file);
    if (is_read) {
        file.live_pid = watch->live_pid;
        take_reading(watch, &file);
        profile_file_close(&file);
    }
    free(path);
    return is_read;
}

bool watch_open(struct watch *watch, const char *target, directory_list symbols) {
    *watch = (struct watch){.naming = {.model = &watch->model, .search.directories = symbols},
                            .descriptor = -1};
    PUSH(watch->model.processes, (struct process){.program = NONE});
    struct running running;
    bool is_open = running_find(target, &running);
    if (is_open) {
        watch->live_pid = running.pid;
        watch->descriptor = open(running.path, O_RDONLY | O_CLOEXEC);
        is_open = watch->descriptor >= 0 ||
                  complain("%s cannot be read: %s", running.path, strerror(errno));
    }
    free(running.path);
    return is_open && watch_refresh(watch);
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
    if (watch->descriptor >= 0) close(watch->descriptor);
    for (size_t i = 0; i < WATCH_READINGS; i++) free(watch->readings[i].sites.items);
    naming_free(&watch->naming);
    model_free(&watch->model);
}
