// The touched pages of some regions, copied into our memory while their process is stopped.
#ifndef HEAPSIEVE_REPORT_TRACE_COPY_H
#define HEAPSIEVE_REPORT_TRACE_COPY_H

#include "report/trace/memory.h"

struct copied_run {
    struct address_range range;
    uint8_t *bytes;
};
typedef VECTOR(struct copied_run) copied_runs; // by address

// Regions must be added in order.
void copy_region(copied_runs *runs, const struct address_space *space, const struct region *region);

// The first copied part of the range, or an empty range. `bytes`, unless NULL, is set to its copy.
struct address_range copy_next(const copied_runs *runs, struct address_range within,
                               const uint8_t **bytes);

void copy_free(copied_runs *runs);

#endif
