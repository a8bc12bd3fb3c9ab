// Chooses, at each safepoint, a thread's next buffer and its interval.
//
// Let B be the thread's recent bytes: each byte counts less as it ages, by a factor e every window
// T. With a budget of M samples a second the interval is at least B / (T M). A byte then costs at
// most T M / B samples, and since dB = bytes - B dt / T, that sums to
//
//     samples <= M * elapsed + T M * ln(B now / B before)
//
// So a burst may borrow T M samples for each factor e of its climb, and pays them back as it fades.
//
// The budget is spent only to keep the interval at HS_TARGET_INTERVAL_BYTES. A finer one is used
// while it is nearly free: early in a process's life, or at a thirty-second of the budget.
//
// Only that thirty-second is a thread's own. Busy threads share the rest, as if they were one, so
// that the cost of a block does not rise with their number.
//
// Estimates stay unbiased, because the choice depends on the past alone.
#ifndef HEAPSIEVE_SAMPLER_THROTTLE_H
#define HEAPSIEVE_SAMPLER_THROTTLE_H

#include "sampler/buffer.h"

enum {
    HS_FINEST_INTERVAL_BYTES = 4 << 10,
    HS_TARGET_INTERVAL_BYTES = 96 << 10,
    HS_LEAST_BUFFER_BYTES = 4 << 10,
    HS_MOST_BUFFER_BYTES = 256 << 10,
};

#define HS_WINDOW_NS 10e6

// All zero is valid.
struct hs_rate {
    double recent_bytes;
    uint64_t updated_ns;
};

// What a process's threads tell each other. All zero is valid.
struct hs_shared_rate {
    struct hs_rate young;
    uint64_t counted_bytes;
};

struct hs_throttle {
    struct hs_rate rate;
    uint64_t counted_bytes; // how much of the buffer's top is in the pace
    struct hs_rate others;
    uint64_t
        shared_bytes; // how much of the buffer's top is in the crowd's count, or excused from it
    uint64_t seen_shared_bytes; // that count, as last seen
    // A young thread is held to the pace of all young threads together, so that threads which
    // come and go share one budget.
    uint64_t young_until_ns;
    double unpooled_bytes;
    double pooled_recent_bytes;
    // When a burst ends in the middle of a buffer, the rest of it is sampled at the burst's wide
    // interval. The error bars of the next few samples allow for what that may have missed.
    uint64_t doubt_bytes;
    uint32_t doubtful_samples;
};

struct hs_policy {
    uint64_t setting; // bytes, HS_INTERVAL_AUTO or HS_INTERVAL_EXACT
    bool is_enabled;
    uint64_t max_rate;
    uint64_t process_bytes; // allocated so far by all threads
};

void hs_throttle_open(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                      const struct hs_shared_rate *shared, uint64_t now_ns);

// Sets the buffer's true_end, and returns the interval for hs_buffer_draw.
uint64_t hs_throttle_refill(struct hs_throttle *throttle, struct hs_buffer *buffer,
                            const struct hs_policy *policy, uint64_t now_ns);

// To be called with each sample, before the refill. Returns the interval that its error bar should
// allow for.
uint64_t hs_throttle_sampled(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                             size_t bytes);

void hs_throttle_share(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                       struct hs_shared_rate *shared, uint64_t now_ns);

// Trades news with the other threads. The caller guards `crowd`.
static inline void hs_throttle_pool(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                                    struct hs_shared_rate *shared, uint64_t now_ns) {
    if (buffer->interval != HS_INTERVAL_EXACT) hs_throttle_share(throttle, buffer, shared, now_ns);
}

#endif
