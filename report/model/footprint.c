#include "report/model/footprint.h"

#include "report/process/regions.h"
#include "sampler/proc/breakdown.h"

#include <math.h>

enum {
    LEAST_NOTABLE_BYTES = 16 << 20, // a runtime's static data and the like come to less
    BLOCK_OVERHEAD_BYTES = 32,      // glibc's smallest chunk
    USUAL_STACK_BYTES = 256 << 10,  // resident, with the allocator's cache for the thread
};

static double beyond(double bytes, double known_bytes) {
    return fmax(bytes - known_bytes, 0);
}

// The first release kept no such peak, so the highest of its readings stands in.
static double anonymous_bytes(const struct profile *profile) {
    const struct hs_header *header = &profile->header;
    if (header->peak_anonymous_bytes) return (double)header->peak_anonymous_bytes;
    double bytes = (double)header->resident_bytes;
    for (size_t i = 0; profile->timeline && i < profile->timeline->count; i++)
        bytes = fmax(bytes, (double)profile->timeline->points[i].resident_bytes);
    return beyond(bytes, (double)header->resident_file_bytes);
}

// A fork's header does not say, so its first reading stands in.
static double older_bytes(const struct profile *profile) {
    const struct hs_header *header = &profile->header;
    if (!(header->flags & HS_FLAG_ATTACHED)) return 0;
    if (header->attach_anonymous_bytes) return (double)header->attach_anonymous_bytes;
    for (size_t i = 0; profile->timeline && i < profile->timeline->count; i++)
        if (profile->timeline->points[i].resident_bytes)
            return beyond((double)profile->timeline->points[i].resident_bytes,
                          (double)header->resident_file_bytes);
    return anonymous_bytes(profile);
}

static double heap_bytes(const struct sums *sums, enum view view) {
    return sums_interval(sums, view).high + BLOCK_OVERHEAD_BYTES * sums->views[view].count;
}

// Without a breakdown: each thread may have an arena that once held a whole peak, and keeps it.
static double guess_known_bytes(const struct profile *profile, double peak_bytes) {
    double held_bytes = 0, stack_bytes = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct hs_thread *thread = profile->threads.items[i];
        held_bytes += fmin((double)thread->allocated_bytes, thread->threads * peak_bytes);
        stack_bytes += (double)thread->threads * USUAL_STACK_BYTES;
    }
    return fmax(held_bytes, peak_bytes) + stack_bytes;
}

// An arena that is linked into the program can look like one of malloc's. But malloc cannot hold
// more than it was ever asked for.
static double known_bytes(const struct hs_header *header, const struct sums *sums,
                          const struct hs_breakdown *breakdown) {
    double held_bytes = (double)(breakdown->allocator_bytes + breakdown->absent_allocator_bytes);
    if (!(header->flags & HS_FLAG_FORKED))
        held_bytes = fmin(held_bytes, heap_bytes(sums, VIEW_TOTAL));
    return fmax(held_bytes, heap_bytes(sums, VIEW_PEAK)) + (double)breakdown->stack_bytes;
}

static bool read_breakdown(const struct profile_file *file, struct hs_breakdown *breakdown) {
    struct hs_breakdown_builder builder = {0};
    bool is_read = open_regions(&builder.regions, file->writer, file->path) == 0;
    if (is_read) *breakdown = hs_breakdown_finish(&builder, 0);
    hs_regions_close(&builder.regions);
    return is_read;
}

// A running process's regions are read only if there is something to explain, since that walks its
// page tables.
struct footprint footprint_of(const struct profile_file *file, const struct sums *sums) {
    const struct profile *profile = &file->profile;
    const struct hs_header *header = &profile->header;
    double bytes = anonymous_bytes(profile), peak_bytes = heap_bytes(sums, VIEW_PEAK);
    struct footprint footprint = {.bytes = bytes, .older_bytes = older_bytes(profile)};
    double rest_bytes =
        beyond(bytes, (double)header->own_bytes +
                          fmax((double)header->inherited_bytes, footprint.older_bytes));
    if (rest_bytes - peak_bytes < LEAST_NOTABLE_BYTES) return footprint;
    struct hs_breakdown now;
    const struct hs_breakdown *breakdown =
        file->writer && read_breakdown(file, &now) ? &now : profile->breakdown;
    double known =
        breakdown ? known_bytes(header, sums, breakdown) : guess_known_bytes(profile, peak_bytes);
    footprint.outside_bytes = beyond(rest_bytes, known);
    return footprint;
}

// The most that a forked child may have got from its parent, besides the live heap.
static double parents_bytes(const struct model *model, const struct hs_header *child) {
    double bytes = 0;
    if (child->flags & HS_FLAG_ATTACHED) return 0; // it is in older_bytes
    for (size_t i = 0; child->flags & HS_FLAG_FORKED && i < model->processes.count; i++) {
        const struct process *other = &model->processes.items[i];
        if (other->header.pid == child->parent_pid && other->header.run_id == child->run_id)
            bytes = fmax(bytes, other->footprint.bytes);
    }
    return beyond(bytes, (double)child->inherited_bytes);
}

void footprints_settle(struct model *model) {
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct hs_header *header = &model->processes.items[i].header;
        struct footprint *footprint = &model->processes.items[i].footprint;
        if (footprint->outside_bytes > 0) footprint->outside_bytes -= parents_bytes(model, header);
        if (footprint->outside_bytes < LEAST_NOTABLE_BYTES) footprint->outside_bytes = 0;
        double unseen_bytes = footprint->outside_bytes - (double)header->mapped_peak_bytes;
        if (unseen_bytes >= LEAST_NOTABLE_BYTES && unseen_bytes > footprint->bytes / 2)
            footprint->unseen_bytes = unseen_bytes;
    }
}
