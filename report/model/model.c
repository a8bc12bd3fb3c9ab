#include "report/model/model.h"

#include "report/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const view_names[VIEW_COUNT] = {
    [VIEW_TOTAL] = "total",         [VIEW_LIVE] = "live",     [VIEW_PEAK] = "peak",
    [VIEW_TEMPORARY] = "temporary", [VIEW_MAPPED] = "mapped", [VIEW_MAPPED_PEAK] = "mapped_peak",
};

const char *const measure_names[MEASURES] = {[MEASURE_BYTES] = "bytes", [MEASURE_COUNT] = "count"};

struct sums sums_of_site(const struct profile_site *site) {
    struct sums sums = {.peak_bytes = site->peak_bytes,
                        .peak_count = site->peak_count,
                        .max_interval_bytes = site->max_interval_bytes};
    memcpy(sums.views, site->views, sizeof site->views);
    return sums;
}

static void add_margin(struct peak_margin *sum, struct peak_margin more) {
    sum->excess += more.excess;
    sum->below += more.below;
    sum->above += more.above;
}

void sums_add(struct sums *sums, const struct sums *more) {
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        sums->views[view].bytes += more->views[view].bytes;
        sums->views[view].count += more->views[view].count;
        sums->views[view].variance += more->views[view].variance;
        sums->views[view].samples += more->views[view].samples;
        sums->views[view].count_variance += more->views[view].count_variance;
    }
    sums->max_interval_bytes = fmax(sums->max_interval_bytes, more->max_interval_bytes);
    add_margin(&sums->peak_bytes, more->peak_bytes);
    add_margin(&sums->peak_count, more->peak_count);
    sums->is_whole |= more->is_whole;
}

static struct interval interval_in(const struct sums *sums, enum view view, double estimate,
                                   double variance, double weight, struct peak_margin margin) {
    if (view != VIEW_PEAK) return interval_of(estimate, variance, weight);
    struct interval own = corrected_interval_of(estimate, margin.excess, variance, weight);
    return sums->is_whole
               ? own
               : (struct interval){fmax(own.low - margin.below, 0), own.high + margin.above};
}

struct interval sums_interval(const struct sums *sums, enum view view) {
    const struct hs_tally *tally = &sums->views[view];
    // Mappings are not sampled.
    return interval_in(sums, view, tally->bytes, tally->variance,
                       is_mapped_view(view) ? 0 : sums->max_interval_bytes, sums->peak_bytes);
}

struct hs_tally sampled_tally(const struct sums *sums, enum view view) {
    struct hs_tally tally = sums->views[view];
    if (view != VIEW_PEAK) return tally;
    tally.bytes += sums->peak_bytes.excess;
    tally.count += sums->peak_count.excess;
    return tally;
}

struct interval sums_count_interval(const struct sums *sums, enum view view) {
    const struct hs_tally *tally = &sums->views[view];
    if (is_mapped_view(view) || sums->max_interval_bytes == 0)
        return (struct interval){tally->count, tally->count};
    // A view with no sample of its own takes the sizes of all that the site allocated.
    struct hs_tally like = sampled_tally(sums, view);
    if (like.count <= 0) like = sums->views[VIEW_TOTAL];
    double weight = missed_count(&like, sums->max_interval_bytes, sums->is_whole);
    return interval_in(sums, view, tally->count, tally->count_variance, weight, sums->peak_count);
}

double tally_value(const struct hs_tally *tally, enum measure measure) {
    return measure == MEASURE_COUNT ? tally->count : tally->bytes;
}

double tally_variance(const struct hs_tally *tally, enum measure measure) {
    return measure == MEASURE_COUNT ? tally->count_variance : tally->variance;
}

double weight_of(const struct model *model, const struct sums *sums, enum view view) {
    return tally_value(&sums->views[view], model->measure);
}

struct quantity quantity_of(const struct model *model, const struct sums *sums, enum view view) {
    return (struct quantity){
        model->measure, weight_of(model, sums, view),
        (model->measure == MEASURE_COUNT ? sums_count_interval : sums_interval)(sums, view)};
}

const char *measure_noun(enum measure measure, enum view view) {
    if (measure == MEASURE_BYTES) return "bytes";
    if (is_mapped_view(view)) return "ranges";
    return view == VIEW_TOTAL || view == VIEW_TEMPORARY ? "allocations" : "blocks";
}

const struct process *first_process(const struct model *model) {
    const struct process *first = model->processes.items;
    for (size_t i = 1; i < model->processes.count; i++)
        if (model->processes.items[i].header.started_unix_ns < first->header.started_unix_ns)
            first = &model->processes.items[i];
    return first;
}

uint32_t site_in_model(const struct process *process, uint32_t profile_site) {
    return profile_site < process->site_count ? process->sites[profile_site] : NONE;
}

bool lacks_mapped_peak(const struct model *model) {
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct hs_header *header = &model->processes.items[i].header;
        if (header->mapped_peak_bytes && !header->mapped_generation) return true;
    }
    return false;
}

double process_bytes(const struct model *model, const struct process *process) {
    return process->sums.views[VIEW_PEAK].bytes +
           (model->is_filtered ? 0 : process->footprint.outside_bytes);
}

const struct process *largest_process(const struct model *model) {
    const struct process *largest = model->processes.items;
    for (size_t i = 1; i < model->processes.count; i++)
        if (process_bytes(model, &model->processes.items[i]) > process_bytes(model, largest))
            largest = &model->processes.items[i];
    return largest;
}

bool is_attached(const struct process *process) {
    return process->header.flags & HS_FLAG_ATTACHED;
}

bool is_detached(const struct process *process) {
    return process->header.end == HS_END_DETACHED;
}

bool has_ended(const struct process *process) {
    return !process->running && !process->caught_running;
}

struct process_set processes_that(const struct model *model, bool have_ended) {
    struct process_set set = {0};
    for (size_t i = 0; i < model->processes.count; i++) {
        if (has_ended(&model->processes.items[i]) != have_ended) continue;
        set.count++;
        sums_add(&set.sums, &model->processes.items[i].sums);
    }
    return set;
}

uint32_t process_pid(const struct process *process) {
    return process->outer_pid ? process->outer_pid : process->header.pid;
}

bool answers_to(const struct process *process, uint32_t pid) {
    return pid == process->header.pid || pid == process_pid(process);
}

bool has_exited(const struct process *process) {
    return process->header.end == HS_END_EXIT || process->header.end == HS_END_QUICK_EXIT;
}

// A server may have turned its first argument into a title, as in "nginx: master -c /etc/n.conf".
const char *process_name(const struct model *model, const struct process *process) {
    const char *path =
        process->program == NONE ? NULL : model->modules.items[process->program].path;
    return program_name(process->command.count ? process->command.items[0] : NULL, path);
}

const char *program_name(const char *first, const char *path) {
    const char *space = first ? strchr(first, ' ') : NULL;
    if (first && !(path && space && strchr(space, '/'))) return file_name(first);
    return path ? file_name(path) : "unknown program";
}

struct walk whole_walk_from(const struct model *model, uint32_t node) {
    return (struct walk){node, node == NONE ? NONE : model->nodes.items[node].frame};
}

void whole_walk_out(const struct model *model, struct walk *walk) {
    walk->frame = model->frames.items[walk->frame].inlined_into;
    if (walk->frame == NONE) *walk = whole_walk_from(model, model->nodes.items[walk->node].caller);
}

static struct walk past_interpreter(const struct model *model, uint32_t node, bool has_python) {
    const struct node *nodes = model->nodes.items;
    if (has_python && !model->shows_interpreter)
        while (node != NONE && nodes[node].is_interpreter) node = nodes[node].caller;
    return whole_walk_from(model, node);
}

struct walk walk_from(const struct model *model, uint32_t node) {
    return past_interpreter(model, node, node != NONE && model->nodes.items[node].has_python);
}

void walk_out(const struct model *model, struct walk *walk) {
    const struct node *node = &model->nodes.items[walk->node];
    walk->frame = model->frames.items[walk->frame].inlined_into;
    if (walk->frame == NONE) *walk = past_interpreter(model, node->caller, node->has_python);
}

void model_free(struct model *model) {
    for (size_t i = 0; i < model->processes.count; i++) {
        struct process *process = &model->processes.items[i];
        free((void *)process->command.items);
        free(process->sites);
        free(process->scan.items);
        free(process->threads.items);
        free(process->points.items);
        free(process->curve.items);
        free(process->epochs.items);
    }
    free(model->live_samples.items);
    free(model->size_classes.items);
    free(model->histories.items);
    free(model->processes.items);
    free(model->modules.items);
    free(model->frames.items);
    free(model->nodes.items);
    free(model->sites.items);
    free(model->mappings.items);
    free(model->parts.items);
    free((void *)model->notices.items);
    string_pool_free(&model->strings);
}
