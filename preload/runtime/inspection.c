#include "preload/runtime/inspection.h"

double hs_steps_take(struct hs_steps *steps, uint32_t place, int64_t listener, uint64_t mean_bytes,
                     const struct hs_buffer *buffer, size_t bytes) {
    struct hs_step *step = &steps->of[place];
    // A sampler of its own, as it stood before the block.
    struct hs_buffer own = {.end = hs_buffer_top(buffer) - bytes,
                            .sample_at = step->ends_at,
                            .interval = mean_bytes,
                            .random = steps->random};
    // A step that is behind us ended in a callback's block.
    if (step->listener != listener || own.sample_at <= own.end) hs_buffer_draw(&own, mean_bytes);
    double count = hs_buffer_take(&own, bytes);
    if (count > 0) hs_buffer_draw(&own, mean_bytes);
    *step = (struct hs_step){listener, own.sample_at};
    steps->random = own.random;
    return count;
}

void hs_steps_limit(const struct hs_steps *steps, struct hs_buffer *buffer) {
    uint64_t end = buffer->end;
    hs_buffer_close(buffer);
    for (const struct hs_step *step = steps->of; step < steps->of + HS_MOST_LISTENERS; step++)
        if (step->listener && step->ends_at < end) end = step->ends_at;
    hs_buffer_open_until(buffer, end);
}
