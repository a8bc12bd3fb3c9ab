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
// that the cost of a block does not rise with their number. A new thread starts from that joint B,
// so threads that come and go cannot each borrow for a climb.
//
// The budget gives way before the live heap is lost from sight: unless the user has set M, the
// interval is never wider than HS_WIDEST_AUTO_BYTES, nor than it takes to sample a heap of some
// size a hundred times.
//
// Estimates stay unbiased, because the choice depends on the past alone.
#ifndef HEAPSIEVE_SAMPLER_THROTTLE_H
#define HEAPSIEVE_SAMPLER_THROTTLE_H

#include "sampler/buffer.h"

enum {
    HS_FINEST_INTERVAL_BYTES = 4 << 10,
    HS_WIDEST_AUTO_BYTES = 512 << 10,
    HS_LEAST_BUFFER_BYTES = 4 << 10,
};

#define HS_WINDOW_NS 10e6

// All zero is valid.
struct hs_rate {
    double recent_bytes;
    uint64_t updated_ns;
};

// All of a process's threads together. All zero is valid.
struct hs_shared_rate {
    uint64_t bytes;
    struct hs_rate rate; // as the latest to share saw it
};

struct hs_throttle {
    struct hs_rate rate;
    struct hs_rate others;
    uint64_t counted_bytes;     // how much of the buffer's top is in `rate`, or excused from it
    uint64_t shared_bytes;      // likewise for the shared bytes
    uint64_t seen_shared_bytes; // those, as last seen
    bool is_automatic;          // otherwise it shares nothing
    uint64_t widest_interval;   // of all that it has chosen, but for HS_INTERVAL_EXACT
};

struct hs_policy {
    uint64_t setting; // bytes, HS_INTERVAL_AUTO or HS_INTERVAL_EXACT
    bool is_enabled;
    uint64_t max_rate;
    uint64_t process_bytes; // allocated so far by all threads
    bool has_default_rate;
    double peak_bytes;
};

// Another thread may be sharing meanwhile.
void hs_throttle_open(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                      const struct hs_shared_rate *shared, uint64_t now_ns);

// Sets the buffer's true_end, and returns the interval for hs_buffer_draw.
uint64_t hs_throttle_refill(struct hs_throttle *throttle, struct hs_buffer *buffer,
                            const struct hs_policy *policy, uint64_t now_ns);

// To be called with each sample, before the refill. However large, a block costs one sample, and
// must not widen the interval of those that follow.
static inline void hs_throttle_sampled(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                                       size_t bytes) {
    if (bytes <= buffer->interval) return;
    throttle->counted_bytes += bytes - buffer->interval;
    throttle->shared_bytes += bytes - buffer->interval;
}

// Adds this thread's bytes to the shared ones, and learns of the others'. One thread at a time.
void hs_throttle_share(struct hs_throttle *throttle, const struct hs_buffer *buffer,
                       struct hs_shared_rate *shared, uint64_t now_ns);

#endif
