#include "report/model/details.h"

#include "report/base/clock.h"
#include "report/parse/details.h"

#include <math.h>
#include <string.h>
#include <time.h>

double live_at(const struct model *model, const struct site_part *part, uint64_t ns) {
    if (ns > part->changed_ns) return part->sums.views[VIEW_LIVE].bytes;
    if (part->history == NONE) return 0;
    const struct hs_history *history = &model->histories.items[part->history];
    uint64_t index = ns >> history->shift;
    return index < HS_HISTORY_POINTS ? fmax(history->live_bytes[index], 0) : 0;
}

static uint64_t ns_since(clockid_t clock, uint64_t then_ns) {
    uint64_t now_ns = clock_now_ns(clock);
    return now_ns > then_ns ? now_ns - then_ns : 0;
}

// A container's monotonic clock may be offset from ours, and the wall clock may have been set.
static uint64_t age_ns(const struct hs_header *header) {
    uint64_t monotonic_ns = ns_since(CLOCK_MONOTONIC, header->started_monotonic_ns);
    uint64_t wall_ns = ns_since(CLOCK_REALTIME, header->started_unix_ns);
    return monotonic_ns < wall_ns ? monotonic_ns : wall_ns;
}

// The header is read first, so a busy writer's records may be later than it.
static void see(struct process *process, uint64_t ns) {
    if (ns > process->seen_ns) process->seen_ns = ns;
}

static void add_samples(struct model *model, struct process *process, const struct profile *profile,
                        const uint32_t *parts) {
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct hs_sample_record *record = profile->samples.items[i].record;
        uint32_t site = profile->samples.items[i].site;
        if (site == NONE || parts[site] == NONE) continue;
        see(process, record->born_ns);
        PUSH(model->live_samples, (struct sample){.part = parts[site],
                                                  .count = fmaxf(record->count, 1),
                                                  .heap_bytes = fmaxf(record->heap_bytes, 0),
                                                  .address = record->address,
                                                  .size_bytes = record->size_bytes,
                                                  .born_ns = record->born_ns,
                                                  .position = record->position});
    }
}

static void add_size_classes(struct model *model, const struct profile *profile,
                             const uint32_t *parts) {
    for (size_t i = 0; i < profile->size_classes.count; i++) {
        const struct hs_size_class *record = profile->size_classes.items[i].record;
        uint32_t site = profile->size_classes.items[i].site;
        struct size_class sizes = {.part = site == NONE ? NONE : parts[site],
                                   .process = (uint32_t)model->processes.count,
                                   .size_class = record->size_class,
                                   .total = record->total,
                                   .longest_life_ns = record->longest_life_ns};
        clean_tally(&sizes.total);
        for (size_t j = 0; j < HS_LIFETIME_CLASSES; j++)
            sizes.freed_bytes[j] = fmax(record->freed_bytes[j], 0);
        PUSH(model->size_classes, sizes);
    }
}

static void add_histories(struct model *model, struct process *process,
                          const struct profile *profile, const uint32_t *parts) {
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = &profile->sites.items[i];
        if (parts[i] == NONE) continue;
        see(process, site->changed_ns);
        if (!site->history) continue;
        model->parts.items[parts[i]].history = (uint32_t)model->histories.count;
        PUSH(model->histories, *site->history);
    }
}

static void add_point(struct process *process, struct hs_point point) {
    size_t count = process->points.count;
    if (count && point.ns <= process->points.items[count - 1].ns) return;
    point.live_bytes = fmax(point.live_bytes, 0);
    point.live_variance = fmax(point.live_variance, 0);
    // A maximum runs high, and the peak has been corrected for that.
    point.highest_bytes =
        fmax(fmin(point.highest_bytes, process->header.peak_bytes), point.live_bytes);
    see(process, point.ns);
    PUSH(process->points, point);
}

static void add_timeline(struct process *process, const struct profile *profile) {
    const struct hs_header *header = &profile->header;
    for (size_t i = 0; profile->timeline && i < profile->timeline->count; i++)
        add_point(process, profile->timeline->points[i]);
    size_t count = process->points.count;
    uint64_t last_ns = count ? process->points.items[count - 1].ns : 0;
    struct hs_point now = {.ns = header->updated_ns,
                           .allocated_bytes = header->allocated_bytes,
                           .live_bytes = header->live_bytes,
                           .live_variance = header->live_variance,
                           .highest_bytes = header->peak_ns > last_ns ? header->peak_bytes : 0,
                           .resident_bytes =
                               header->resident_ns >= last_ns ? header->resident_bytes : 0};
    add_point(process, now);
}

static void add_epoch(struct model *model, struct process *process, const struct hs_epoch_end *end,
                      uint32_t mark) {
    struct epoch epoch = {.name = intern_bytes(&model->strings, end->name, sizeof end->name),
                          .order = (uint32_t)process->epochs.count,
                          .mark = mark,
                          .end_ns = end->ns,
                          .allocated_bytes = end->allocated_bytes,
                          .live_bytes = fmax(end->live_bytes, 0),
                          .live_variance = fmax(end->live_variance, 0)};
    see(process, end->ns);
    PUSH(process->epochs, epoch);
}

static int compare_epochs(const void *left, const void *right) {
    const struct epoch *a = left, *b = right;
    return a->end_ns != b->end_ns ? COMPARE(a->end_ns, b->end_ns) : COMPARE(a->order, b->order);
}

// A mark that the header shows as pending may have its record already.
static void add_epochs(struct model *model, struct process *process,
                       const struct profile *profile) {
    const struct hs_header *header = &profile->header;
    uint32_t pending = header->marks_posted - header->marks_taken;
    bool is_recorded[HS_PENDING_MARKS] = {0};
    if (pending > HS_PENDING_MARKS) pending = 0;
    for (size_t i = 0; i < profile->epochs.count; i++) {
        const struct hs_epoch *record = profile->epochs.items[i];
        add_epoch(model, process, &record->end, record->mark);
        uint32_t place = record->mark - header->marks_taken - 1;
        if (record->mark && place < pending) is_recorded[place] = true;
    }
    for (uint32_t i = 0; i < pending; i++) {
        const struct hs_epoch_end *end =
            &header->marks[(header->marks_taken + i) % HS_PENDING_MARKS];
        if (!is_recorded[i] && is_sound_epoch_end(end))
            add_epoch(model, process, end, header->marks_taken + i + 1);
    }
    SORT(process->epochs, compare_epochs);
}

static void add_threads(struct model *model, struct process *process,
                        const struct profile *profile) {
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct hs_thread *record = profile->threads.items[i];
        const char *name = intern_bytes(&model->strings, record->name, sizeof record->name);
        PUSH(process->threads, (struct thread){name, record->threads, record->allocated_bytes});
    }
}

static void add_resident(struct model *model, struct process *process,
                         const struct profile *profile, const uint32_t *parts) {
    for (size_t i = 0; i < profile->mappings.count; i++) {
        const struct hs_mapping *record = profile->mappings.items[i].record;
        uint32_t part = record->is_reserved ? NONE : parts[profile->mappings.items[i].site];
        PUSH(model->mappings, (struct mapping){.process = (uint32_t)model->processes.count,
                                               .start = record->start,
                                               .bytes = record->bytes,
                                               .part = part,
                                               .born_ns = record->born_ns});
    }
    process->has_breakdown = profile->breakdown;
    if (profile->breakdown) process->breakdown = *profile->breakdown;
}

void see_age(struct process *process) {
    if (process->running) see(process, age_ns(&process->header));
}

void add_details(struct model *model, struct process *process, const struct profile *profile,
                 const uint32_t *parts) {
    add_samples(model, process, profile, parts);
    add_size_classes(model, profile, parts);
    add_histories(model, process, profile, parts);
    add_timeline(process, profile);
    add_epochs(model, process, profile);
    add_threads(model, process, profile);
    add_resident(model, process, profile, parts);
}
