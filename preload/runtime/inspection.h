// One thread's random steps, one for each inspector.
//
// They lie on the same line of bytes as the sample points, but have their own random numbers and
// only ever bring the buffer's `end` nearer. A slow path that is neither a sample nor a safepoint
// changes nothing, so the sampler cannot tell that they are there.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_INSPECTION_H
#define HEAPSIEVE_PRELOAD_RUNTIME_INSPECTION_H

#include "sampler/buffer.h"

enum { HS_MOST_LISTENERS = 16 };

// All zero is valid.
struct hs_inspection {
    uint64_t random;
    struct hs_inspection_point {
        int64_t listener; // or zero
        uint64_t ends_at;
    } of[HS_MOST_LISTENERS];
};

// Whether the step in this place ends in the block that the buffer has just taken. If so, draws
// the next and returns how many blocks this one stands for. Otherwise zero.
double hs_inspection_take(struct hs_inspection *inspection, uint32_t place, int64_t listener,
                          uint64_t mean_bytes, const struct hs_buffer *buffer, size_t bytes);

// Makes an open buffer end no later than the nearest step.
void hs_inspection_limit(const struct hs_inspection *inspection, struct hs_buffer *buffer);

#endif
