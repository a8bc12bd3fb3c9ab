#include "report/analyse/uncounted.h"

#include <math.h>

enum { LEAST_BUFFER_BYTES = 4 << 10 }; // as sampler/throttle.h has it

// Threads that do the same work fill their buffers alike, so these add up and do not average out.
// Past the least size, a buffer is no larger than what its thread has counted.
static double most_open_bytes(const struct process *process) {
    if (process->header.end != HS_END_NONE || process->sums.max_interval_bytes == 0) return 0;
    double threads = fmax((double)process->thread_count, 1);
    return fmin(threads * HS_MOST_BUFFER_BYTES,
                (double)process->header.allocated_bytes + threads * LEAST_BUFFER_BYTES);
}

static bool has_all_samples(const struct process *process) {
    const struct hs_header *header = &process->header;
    return !header->dropped_samples && !header->deferred_records &&
           !(header->notices & HS_NOTICE_STOPPED);
}

// The threads that have ended have no buffers, but only the samples can show that.
double uncounted_bytes(const struct process *processes, size_t count) {
    double open_bytes = 0, counted_bytes = 0;
    bool is_sampled = true;
    struct sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        const struct process *process = &processes[i];
        double bytes = most_open_bytes(process);
        if (bytes == 0) continue;
        open_bytes += bytes;
        counted_bytes += (double)process->header.allocated_bytes;
        is_sampled &= has_all_samples(process);
        sums_add(&sums, &process->sums);
    }
    if (!is_sampled || open_bytes == 0) return open_bytes;
    double sampled_bytes = sums_interval(&sums, VIEW_TOTAL).high - counted_bytes;
    return fmin(open_bytes, fmax(sampled_bytes, HS_MOST_BUFFER_BYTES));
}

struct hs_tally best_total(const struct process *process) {
    const struct hs_tally *sampled = &process->sums.views[VIEW_TOTAL];
    double open_bytes = most_open_bytes(process);
    struct hs_tally total = {.bytes = (double)process->header.allocated_bytes,
                             .variance = open_bytes * open_bytes / 12, // as if uniform
                             .samples = sampled->samples};
    if (open_bytes == 0 || !has_all_samples(process)) return total;
    double deviation = (sums_interval(&process->sums, VIEW_TOTAL).high - sampled->bytes) / 2;
    if (deviation * deviation >= total.variance) return total;
    total.bytes += fmin(fmax(sampled->bytes - total.bytes, 0), open_bytes);
    total.variance = deviation * deviation;
    return total;
}
