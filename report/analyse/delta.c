#include "report/analyse/delta.h"

#include <math.h>

struct amount amount_of(double bytes, double variance, double max_interval_bytes) {
    return (struct amount){bytes, interval_of(bytes, variance, max_interval_bytes)};
}

struct amount live_at_point(const struct process *process, const struct hs_point *point) {
    return amount_of(point->live_bytes, point->live_variance,
                     point->ns ? process->sums.max_interval_bytes : 0);
}

bool was_stopped(const struct process *process) {
    return process->header.notices & HS_NOTICE_STOPPED;
}

// The errors at the two ends are added as if independent. The samples that they share cancel, so
// the interval is on the wide side.
static struct amount freed_in(const struct delta *delta) {
    struct amount before = delta->before, after = delta->after;
    double bytes = before.bytes + delta->allocated_bytes - after.bytes;
    double below = hypot(before.bytes - before.interval.low, after.interval.high - after.bytes);
    double above = hypot(before.interval.high - before.bytes, after.bytes - after.interval.low);
    return (struct amount){fmax(bytes, 0), {fmax(bytes - below, 0), fmax(bytes + above, 0)}};
}

static struct delta delta_between(const struct process *process, struct hs_point from,
                                  struct hs_point to) {
    struct delta delta = {.start_ns = from.ns,
                          .end_ns = to.ns > from.ns ? to.ns : from.ns,
                          .before = live_at_point(process, &from),
                          .allocated_bytes =
                              fmax((double)to.allocated_bytes - (double)from.allocated_bytes, 0),
                          .after = live_at_point(process, &to)};
    delta.freed = freed_in(&delta);
    if (was_stopped(process)) delta.freed.interval.low = 0;
    return delta;
}

static struct hs_point last_point(const struct process *process) {
    const struct hs_header *header = &process->header;
    return (struct hs_point){.ns = process->seen_ns,
                             .allocated_bytes = header->allocated_bytes,
                             .live_bytes = process->sums.views[VIEW_LIVE].bytes,
                             .live_variance = process->sums.views[VIEW_LIVE].variance};
}

struct delta whole_delta(const struct process *process) {
    return delta_between(process, (struct hs_point){0}, last_point(process));
}

struct delta recent_delta(const struct process *process) {
    uint64_t start_ns = process->seen_ns - process->seen_ns / 10;
    struct hs_point from = {0};
    for (size_t i = 0; i < process->points.count && process->points.items[i].ns <= start_ns; i++)
        from = process->points.items[i];
    // Nothing has happened since the last point.
    if (from.ns >= process->header.updated_ns) from.ns = start_ns;
    return delta_between(process, from, last_point(process));
}

static struct hs_point end_of_epoch(const struct process *process, size_t index) {
    if (index == process->epochs.count) return last_point(process);
    const struct epoch *epoch = &process->epochs.items[index];
    return (struct hs_point){.ns = epoch->end_ns,
                             .allocated_bytes = epoch->allocated_bytes,
                             .live_bytes = epoch->live_bytes,
                             .live_variance = epoch->live_variance};
}

struct delta epoch_delta(const struct process *process, size_t index) {
    return delta_between(process, index ? end_of_epoch(process, index - 1) : (struct hs_point){0},
                         end_of_epoch(process, index));
}

const char *epoch_name(const struct process *process, size_t index) {
    return index == process->epochs.count ? OPEN_EPOCH : process->epochs.items[index].name;
}

double per_second(const struct delta *delta, double bytes) {
    return delta->end_ns > delta->start_ns ? bytes * 1e9 / (double)(delta->end_ns - delta->start_ns)
                                           : 0;
}
