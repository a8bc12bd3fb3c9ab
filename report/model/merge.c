#include "report/model/merge.h"

#include "report/base/text.h"
#include "report/load/selection.h"
#include "report/model/curve.h"
#include "report/model/details.h"
#include "report/model/footprint.h"
#include "report/model/notices.h"
#include "report/model/profile_names.h"
#include "report/model/python.h"
#include "report/process/proc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct merger {
    struct model *model;
    struct naming naming;
    struct index nodes;
    struct index sites;
    bool wants_details;
};

static void add_texts(struct model *model, const struct profile *profile, struct process *process) {
    const struct hs_text *command = profile->command, *shadowing = profile->shadowing_path;
    for (size_t at = 0; command && at < command->bytes;) {
        const char *argument =
            intern_bytes(&model->strings, command->text + at, command->bytes - at);
        PUSH(process->command, argument);
        at += strlen(argument) + 1;
    }
    if (shadowing)
        process->shadowing_path = intern_bytes(&model->strings, shadowing->text, shadowing->bytes);
}

// Returns the model's node for each of the profile's frames.
static uint32_t *add_stacks(struct merger *merger, const struct profile *profile,
                            const struct profile_names *names) {
    uint32_t *nodes = zeroed(profile->frames.count, sizeof *nodes);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[i];
        struct node node = node_new(
            merger->model, frame->caller == NONE ? NONE : nodes[frame->caller], names->frames[i]);
        if (INDEX_ADD(&merger->nodes, &nodes[i], (uint64_t)node.caller << 32 | node.frame))
            PUSH(merger->model->nodes, node);
    }
    return nodes;
}

// Returns the new part, or NONE.
static uint32_t add_site(struct merger *merger, const struct profile_site *site, uint32_t node,
                         struct process *process) {
    struct model *model = merger->model;
    // The library publishes a site just before it adds the first sample.
    if (site->views[VIEW_TOTAL].bytes == 0 && site->views[VIEW_TOTAL].count == 0 &&
        site->views[VIEW_MAPPED].count == 0 && site->views[VIEW_MAPPED_PEAK].count == 0)
        return NONE;
    struct site_part part = {.process = (uint32_t)model->processes.count,
                             .changed_ns = site->changed_ns,
                             .history = NONE,
                             .lacks_history = site->lacks_history,
                             .sums = sums_of_site(site)};
    if (site->thread)
        part.thread = intern_bytes(&model->strings, site->thread->name, HS_THREAD_NAME_BYTES);
    if (INDEX_ADD(&merger->sites, &part.site, (uint64_t)node << 32 | site->stack_end))
        PUSH(model->sites, (struct site){.node = node, .stack_end = site->stack_end});
    sums_add(&model->sites.items[part.site].sums, &part.sums);
    sums_add(&process->sums, &part.sums);
    PUSH(model->parts, part);
    return (uint32_t)model->parts.count - 1;
}

// A process with no samples has no site to say how coarse the sampling was, but it was not exact.
static double unsampled_interval_bytes(const struct hs_header *header) {
    uint64_t setting =
        header->changed_interval_bytes ? header->changed_interval_bytes : header->interval_setting;
    if (setting == HS_INTERVAL_EXACT) return 0;
    bool is_bound = setting != HS_INTERVAL_AUTO && setting < header->allocated_bytes;
    return (double)(is_bound ? setting : header->allocated_bytes);
}

static bool add_profile(const struct profile_file *file, void *data) {
    struct merger *merger = data;
    struct model *model = merger->model;
    const struct profile *profile = &file->profile;
    struct process process = {.path = intern(&model->strings, file->path),
                              .header = profile->header,
                              .outer_pid = proc_outer_pid(file->writer, profile->header.pid),
                              .running = file->running,
                              .live_pid = file->live_pid,
                              .caught_running = profile->caught_running,
                              .signal = profile->signal,
                              .seen_ns = profile->header.updated_ns,
                              .sums.is_whole = true,
                              .program = NONE};
    if (merger->wants_details) see_age(&process);
    add_texts(model, profile, &process);
    for (size_t i = 0; i < profile->threads.count; i++)
        process.thread_count += profile->threads.items[i]->threads;
    struct profile_names names = name_profile(&merger->naming, file);
    if (profile->program != NONE) process.program = names.modules[profile->program];
    uint32_t *nodes = add_stacks(merger, profile, &names);
    profile_names_free(&names);
    uint32_t *parts = zeroed(profile->sites.count, sizeof *parts);
    process.site_count = profile->sites.count;
    process.sites = zeroed(process.site_count, sizeof *process.sites);
    words_append(&process.scan, profile->scan.items, profile->scan.count);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = &profile->sites.items[i];
        parts[i] =
            add_site(merger, site, site->frame == NONE ? NONE : nodes[site->frame], &process);
        process.sites[i] = parts[i] == NONE ? NONE : model->parts.items[parts[i]].site;
    }
    if (merger->wants_details) {
        add_details(model, &process, profile, parts);
        add_curve(model, &process);
    }
    free(parts);
    free(nodes);
    if (!profile->sites.count || !profile->header.samples) // mappings have sites too
        process.sums.max_interval_bytes = unsampled_interval_bytes(&profile->header);
    process.footprint = footprint_of(file, &process.sums);
    sums_add(&model->sums, &process.sums);
    model->allocated_bytes += profile->header.allocated_bytes;
    model->samples += profile->header.samples;
    model->dropped_samples += profile->header.dropped_samples;
    PUSH(model->processes, process);
    return true;
}

static bool load(struct model *model, const struct targets *targets, directory_list symbols,
                 bool wants_details) {
    *model = (struct model){0};
    struct merger merger = {.model = model,
                            .wants_details = wants_details,
                            .naming = {.model = model, .search.directories = symbols}};
    struct omissions omissions;
    bool sound = select_profiles(targets, add_profile, &merger, &omissions);
    model->lacks_profiles = omissions.lacks_profiles;
    for (size_t i = 0; i < omissions.notices.count; i++)
        add_notice(model, text_copy(omissions.notices.items[i]));
    omissions_free(&omissions);
    naming_free(&merger.naming);
    index_free(&merger.nodes);
    index_free(&merger.sites);
    footprints_settle(model);
    if (sound) add_notices(model);
    return sound;
}

bool model_load(struct model *model, const struct targets *targets) {
    return load(model, targets, (directory_list){0}, false);
}

bool model_load_with(struct model *model, const struct targets *targets, directory_list symbols) {
    return load(model, targets, symbols, false);
}

bool model_load_detailed(struct model *model, const struct targets *targets,
                         directory_list symbols) {
    return load(model, targets, symbols, true);
}
