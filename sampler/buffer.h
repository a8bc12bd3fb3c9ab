// One thread's virtual allocation buffer, and the sampler built into it.
//
// Think of the thread's blocks as laid end to end on a line of bytes. Sample points fall on the
// line as a Poisson process: the gaps are exponential with mean R, drawn as -R ln(u). A block of s
// bytes is sampled if a point falls in it, which happens with probability p = 1 - exp(-s/R)
// whatever came before, because the exponential has no memory. Counting it as 1/p blocks makes
// every sum over samples unbiased. For the same reason the pending gap may be thrown away and
// drawn again with another R, at any moment chosen without looking at it.
//
//     top                 end == sample_at            true_end
//      |<--- remaining --->|                           |
//
// `end` is the nearer of the next sample point and the buffer's true end, where the thread comes
// to a safepoint. The fast path only subtracts from `remaining`.
//
// All zero is valid: it samples nothing, and sends the next block to the slow path.
#ifndef HEAPSIEVE_SAMPLER_BUFFER_H
#define HEAPSIEVE_SAMPLER_BUFFER_H

#include "sampler/format/layout.h"
#include "sampler/maths.h"
#include "sampler/os/compiler.h"
#include "sampler/os/processor.h"

#include <stddef.h>

// An interval in force, besides a mean gap in bytes and HS_INTERVAL_EXACT.
#define HS_INTERVAL_OFF UINT64_C(0)

struct hs_buffer {
    uint64_t remaining;
    uint64_t end;
    uint64_t true_end;
    uint64_t sample_at;
    uint64_t interval; // the one that sample_at was drawn with
    uint64_t random;
};

// The bytes that this thread has allocated.
static inline uint64_t hs_buffer_top(const struct hs_buffer *buffer) {
    return buffer->end - buffer->remaining;
}

// The fast path. Counts the block, and returns true if it reaches `end`. The caller must then
// take it back with hs_buffer_undo and, if the allocation succeeds, pass it to hs_buffer_take.
static inline bool hs_buffer_overflows(struct hs_buffer *buffer, size_t bytes) {
    return __builtin_expect(hs_subtract_exhausts(&buffer->remaining, bytes), 0);
}

static inline void hs_buffer_undo(struct hs_buffer *buffer, size_t bytes) {
    hs_add_in_place(&buffer->remaining, bytes);
}

// Sends every block to the slow path until the next hs_buffer_open.
static inline void hs_buffer_close(struct hs_buffer *buffer) {
    buffer->end = hs_buffer_top(buffer);
    buffer->remaining = 0;
}

// Whether the block calls for a safepoint. This does not depend on the pending gap, so the
// interval may be changed before the block is taken.
static inline bool hs_buffer_is_spent(const struct hs_buffer *buffer, size_t bytes) {
    return hs_buffer_top(buffer) + bytes >= buffer->true_end;
}

// Counts a block into a closed buffer. Returns how many blocks it stands for, or zero if it is not
// sampled. After a sample that is not exact, the next call must be hs_buffer_draw.
static inline double hs_buffer_take(struct hs_buffer *buffer, size_t bytes) {
    buffer->end += bytes;
    if (buffer->interval == HS_INTERVAL_EXACT) return 1;
    if (buffer->interval == HS_INTERVAL_OFF || buffer->end < buffer->sample_at || !bytes) return 0;
    return 1 / hs_one_minus_exp((double)bytes / (double)(int64_t)buffer->interval);
}

// Draws the next sample point, with this interval.
void hs_buffer_draw(struct hs_buffer *buffer, uint64_t interval);

static inline void hs_buffer_open_until(struct hs_buffer *buffer, uint64_t end) {
    uint64_t top = hs_buffer_top(buffer);
    buffer->end = HS_MAX(end, top);
    buffer->remaining = buffer->end - top;
}

// Lets the fast path run up to the sample point or true_end.
static inline void hs_buffer_open(struct hs_buffer *buffer) {
    hs_buffer_open_until(buffer, HS_MIN(buffer->sample_at, buffer->true_end));
}

#endif
