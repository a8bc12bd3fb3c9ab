#include "report/trace/copy.h"

#include <stdlib.h>
#include <sys/param.h>

void copy_region(copied_runs *runs, const struct address_space *space,
                 const struct region *region) {
    struct address_range run = {.end = region->start};
    while (run.end < region->end) {
        run = space_next_touched(space, (struct address_range){run.end, region->end});
        if (run.start == run.end) break;
        uint8_t *bytes = allocated(malloc(run.end - run.start));
        size_t count = space_read(space, run.start, bytes, run.end - run.start);
        if (count)
            PUSH(*runs, (struct copied_run){{run.start, run.start + count}, bytes});
        else
            free(bytes);
        run.end = MIN(run.end, run.start + count + PAGE_BYTES);
    }
}

struct address_range copy_next(const copied_runs *runs, struct address_range within,
                               const uint8_t **bytes) {
    size_t low = 0, high = runs->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (runs->items[middle].range.end > within.start)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == runs->count || runs->items[low].range.start >= within.end)
        return (struct address_range){within.end, within.end};
    const struct copied_run *run = &runs->items[low];
    uint64_t start = MAX(within.start, run->range.start);
    if (bytes) *bytes = run->bytes + (start - run->range.start);
    return (struct address_range){start, MIN(within.end, run->range.end)};
}

void copy_free(copied_runs *runs) {
    for (size_t i = 0; i < runs->count; i++) free(runs->items[i].bytes);
    free(runs->items);
    *runs = (copied_runs){0};
}
