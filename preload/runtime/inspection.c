#include "preload/runtime/inspection.h"

double hs_inspection_take(struct hs_inspection *inspection, uint32_t place, int64_t listener,
                          uint64_t mean_bytes, const struct hs_buffer *buffer, size_t bytes) {
    struct hs_inspection_point *point = &inspection->of[place];
    // A sampler of its own, as it stood before the block.
    struct hs_buffer own = {.end = hs_buffer_top(buffer) - bytes,
                            .sample_at = point->ends_at,
                            .interval = mean_bytes,
                            .random = inspection->random};
    // A step that is behind us ended in a callback's block.
    if (point->listener != listener || own.sample_at <= own.end) hs_buffer_draw(&own, mean_bytes);
    double count = hs_buffer_take(&own, bytes);
    if (count > 0) hs_buffer_draw(&own, mean_bytes);
    *point = (struct hs_inspection_point){listener, own.sample_at};
    inspection->random = own.random;
    return count;
}

void hs_inspection_limit(const struct hs_inspection *inspection, struct hs_buffer *buffer) {
    uint64_t end = buffer->end;
    hs_buffer_close(buffer);
    for (const struct hs_inspection_point *point = inspection->of;
         point < inspection->of + HS_MOST_LISTENERS; point++)
        if (point->listener && point->ends_at < end) end = point->ends_at;
    hs_buffer_open_until(buffer, end);
}
