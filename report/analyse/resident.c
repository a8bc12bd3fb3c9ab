#include "report/analyse/resident.h"

#include "report/base/text.h"
#include "report/process/regions.h"
#include "sampler/proc/breakdown.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // With any of these, the allocator has live blocks that no sample stands for.
    UNSEEN_BLOCKS = HS_NOTICE_ALLOCATOR_IN_PROGRAM | HS_NOTICE_ALLOCATOR_AHEAD |
                    HS_NOTICE_JEMALLOC_API | HS_NOTICE_PREFIXED_API | HS_NOTICE_STOPPED,
};

static void add_note(struct resident *resident, const char *text) {
    PUSH(resident->notes, text_copy(text));
}

// Returns the bytes that the samples stand for.
static double add_ranges(struct hs_breakdown_builder *builder, const struct model *model,
                         const struct process *process) {
    size_t index = (size_t)(process - model->processes.items);
    for (size_t i = 0; i < model->mappings.count; i++) {
        const struct mapping *mapping = &model->mappings.items[i];
        if (mapping->process == index)
            hs_breakdown_add_mapping(builder, mapping->start, mapping->bytes);
    }
    double bytes = 0;
    for (size_t i = 0; i < model->live_samples.count; i++) {
        const struct sample *sample = &model->live_samples.items[i];
        if (model->parts.items[sample->part].process != index) continue;
        hs_breakdown_add_sample(builder, sample->address, sample->size_bytes, sample->count);
        bytes += (double)sample->size_bytes * sample->count;
    }
    return bytes;
}

// Returns zero or an error number. A profile from a container has a pid that means another process
// here, so that process must be seen to map it.
static int open_own_regions(struct hs_regions *regions, const struct process *process) {
    int error = open_regions(regions, process->live_pid ? process->live_pid : process->header.pid,
                             process->path);
    return error ? error : regions->profile_bytes || process->live_pid ? 0 : ESRCH;
}

static bool read_breakdown(struct resident *resident, const struct model *model,
                           const struct process *process, struct hs_breakdown *breakdown) {
    struct hs_breakdown_builder builder = {0};
    int error = open_own_regions(&builder.regions, process);
    if (error) {
        PUSH(resident->notes,
             text_format("The process's mappings could not be read (%s). Name it by its pid, as "
                         "its own user or as root.",
                         strerror(error)));
    } else {
        double listed_bytes = add_ranges(&builder, model, process);
        if (process->header.notices & HS_NOTICE_NO_DETAILS &&
            listed_bytes < 0.95 * process->sums.views[VIEW_LIVE].bytes)
            add_note(resident, "The profile had no room for the addresses of some samples, so heap "
                               "may be taken for other memory. Raise HEAPSIEVE_MAX_SIZE.");
        *breakdown = hs_breakdown_finish(&builder, process->header.own_bytes);
        breakdown->ns = process->seen_ns;
    }
    hs_regions_close(&builder.regions);
    return !error;
}

// Gives the live heap its part of `room_bytes`, and returns the rest.
static double fit_live(struct resident *resident, double bytes, struct interval interval,
                       double room_bytes, const char *note) {
    resident->parts[PART_LIVE] = fmin(fmax(bytes, 0), room_bytes);
    resident->live_interval = (struct interval){fmin(fmax(interval.low, 0), room_bytes),
                                                fmin(fmax(interval.high, 0), room_bytes)};
    if (bytes > room_bytes) add_note(resident, note);
    return room_bytes - resident->parts[PART_LIVE];
}

// A pool's memory is in some other part already.
static double pooled_bytes(const struct model *model, const struct process *process) {
    double bytes = 0;
    for (size_t i = 0; i < model->live_samples.count; i++) {
        const struct sample *sample = &model->live_samples.items[i];
        if ((sample->address & (HS_POOL_BIT | HS_PYTHON_BIT)) == HS_POOL_BIT &&
            &model->processes.items[model->parts.items[sample->part].process] == process)
            bytes += (double)sample->size_bytes * sample->count;
    }
    return bytes;
}

static void split_allocator(struct resident *resident, const struct model *model,
                            const struct process *process, const struct hs_breakdown *breakdown) {
    const struct hs_header *header = &process->header;
    double live_bytes = process->sums.views[VIEW_LIVE].bytes;
    double absent_bytes = fmin((double)breakdown->absent_live_bytes, live_bytes);
    struct interval all = sums_interval(&process->sums, VIEW_LIVE);
    resident->absent_live_bytes = absent_bytes;
    double pool_bytes = pooled_bytes(model, process), apart_bytes = absent_bytes + pool_bytes;
    if (pool_bytes > 0)
        add_note(resident,
                 "The blocks of the program's own pools are not in the live heap here, but "
                 "wherever the pools got their memory.");
    double rest_bytes = fit_live(
        resident, live_bytes - apart_bytes,
        (struct interval){all.low - apart_bytes, all.high - apart_bytes},
        (double)breakdown->allocator_bytes,
        "The live heap's estimate is above all that the allocator has resident, and was cut to "
        "that. The cause is sampling error, or small blocks that were never touched.");
    double unseen_bytes = 0;
    if (is_attached(process)) {
        unseen_bytes = rest_bytes;
        resident->remainder = "from before the attach, free, or not heap";
    } else if (header->notices & UNSEEN_BLOCKS) {
        unseen_bytes = rest_bytes;
        resident->remainder = "free, or blocks that went unseen";
        add_note(resident, "Some blocks were not seen, so free memory cannot be told from live.");
    } else if (header->inherited_bytes) {
        unseen_bytes = fmin(rest_bytes, (double)header->inherited_bytes);
        resident->remainder = "heap from before the fork, if still live";
    }
    resident->parts[PART_FREE] =
        is_attached(process) || header->notices & UNSEEN_BLOCKS ? NAN : rest_bytes - unseen_bytes;
    resident->parts[PART_REMAINDER] += unseen_bytes;
}

static void split_breakdown(struct resident *resident, const struct model *model,
                            const struct process *process, const struct hs_breakdown *breakdown) {
    double *parts = resident->parts;
    resident->ns = breakdown->ns;
    parts[PART_MAPPINGS] = (double)breakdown->mapped_bytes;
    parts[PART_FILES] = (double)breakdown->file_bytes;
    parts[PART_STACKS] = (double)breakdown->stack_bytes;
    parts[PART_PROFILER] = (double)breakdown->profiler_bytes;
    // A large block from before an attach looks like a mapping of the program's own.
    if (is_attached(process) && !resident->are_mappings_recorded) parts[PART_MAPPINGS] = NAN;
    parts[resident->are_mappings_recorded || is_attached(process) ? PART_REMAINDER
                                                                  : PART_MAPPINGS] +=
        (double)breakdown->other_bytes;
    resident->remainder = resident->are_mappings_recorded ? "other anonymous memory" : "nothing";
    split_allocator(resident, model, process, breakdown);
    resident->given_back_bytes = (double)breakdown->absent_allocator_bytes;
    resident->swapped_bytes = (double)breakdown->swapped_bytes;
    for (size_t i = 0; i < PART_COUNT; i++) resident->bytes += isnan(parts[i]) ? 0 : parts[i];
    if ((double)breakdown->unmeasured_bytes > 0.01 * resident->bytes)
        add_note(resident,
                 "Not every page could be looked up, so the live heap and the mappings may "
                 "be high, and free memory low.");
}

// The live heap is taken from the timeline, to be of the same moment as the reading.
static void split_totals(struct resident *resident, const struct process *process) {
    const struct hs_header *header = &process->header;
    const struct hs_point *point = process->points.items;
    for (size_t i = 1; i < process->points.count; i++)
        if (process->points.items[i].ns <= header->resident_ns) point = &process->points.items[i];
    double *parts = resident->parts;
    resident->ns = header->resident_ns;
    resident->bytes = (double)header->resident_bytes;
    parts[PART_FREE] = parts[PART_MAPPINGS] = parts[PART_STACKS] = parts[PART_PROFILER] = NAN;
    parts[PART_FILES] = fmin((double)header->resident_file_bytes, resident->bytes);
    parts[PART_REMAINDER] = fit_live(
        resident, point->live_bytes,
        interval_of(point->live_bytes, point->live_variance, process->sums.max_interval_bytes),
        resident->bytes - parts[PART_FILES],
        "More is live than is resident, so the live heap was cut to fit. Blocks take no memory "
        "until they are touched.");
    resident->remainder = is_attached(process) ? "from before the attach, free, or not heap"
                                               : "free, mappings, stacks and the profiler";
    add_note(resident,
             "The live heap here may include blocks that were never touched. For the whole "
             "split, run stats while the process lives.");
}

struct resident resident_of(const struct model *model, const struct process *process) {
    struct resident resident = {.are_mappings_recorded = process->header.flags & HS_FLAG_MMAP,
                                .absent_live_bytes = NAN,
                                .given_back_bytes = NAN,
                                .swapped_bytes = NAN};
    struct hs_breakdown breakdown = process->breakdown;
    if (process->running && read_breakdown(&resident, model, process, &breakdown))
        resident.source = RESIDENT_NOW;
    else if (process->has_breakdown)
        resident.source = RESIDENT_AT_EXIT;
    else if (process->header.resident_bytes)
        resident.source = RESIDENT_TOTALS;
    if (resident.source == RESIDENT_TOTALS)
        split_totals(&resident, process);
    else if (resident.source != RESIDENT_UNKNOWN)
        split_breakdown(&resident, model, process, &breakdown);
    resident.age_ns = process->seen_ns > resident.ns ? process->seen_ns - resident.ns : 0;
    return resident;
}

void resident_free(struct resident *resident) {
    for (size_t i = 0; i < resident->notes.count; i++) free(resident->notes.items[i]);
    free((void *)resident->notes.items);
}
