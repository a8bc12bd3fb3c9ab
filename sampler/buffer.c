#include "sampler/buffer.h"

void hs_buffer_draw(struct hs_buffer *buffer, uint64_t interval) {
    uint64_t top = hs_buffer_top(buffer);
    buffer->interval = interval;
    if (interval == HS_INTERVAL_EXACT) {
        buffer->sample_at = top;
    } else if (interval == HS_INTERVAL_OFF) {
        buffer->sample_at = UINT64_MAX;
    } else {
        // A whole number of bytes exceeds the real gap exactly when it reaches floor(gap) + 1.
        double gap = -(double)(int64_t)interval * hs_log(hs_uniform(&buffer->random));
        buffer->sample_at = top + (uint64_t)(int64_t)gap + 1;
    }
}
