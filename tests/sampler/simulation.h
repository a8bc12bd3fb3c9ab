// A process on a made-up clock. Its threads drive the buffer, the throttle and the recorder in the
// order that preload/runtime/track.c and preload/runtime/thread.c do.
#ifndef HEAPSIEVE_TESTS_SAMPLER_SIMULATION_H
#define HEAPSIEVE_TESTS_SAMPLER_SIMULATION_H

#include "sampler/maths.h"
#include "sampler/throttle.h"
#include "tests/sampler/recording.h"

struct simulation {
    struct hs_recorder recorder;
    struct hs_policy policy;
    struct hs_shared_rate shared_rate;
    uint64_t now_ns;
    uint64_t random;
    uintptr_t address;
};

struct actor {
    struct hs_buffer buffer;
    struct hs_throttle throttle;
    uint64_t published_bytes;
};

static inline void start_simulation(struct simulation *process, uint64_t seed, uint64_t max_rate) {
    open_recorder(&process->recorder, 64 << 20);
    process->policy =
        (struct hs_policy){.setting = HS_INTERVAL_AUTO, .is_enabled = true, .max_rate = max_rate};
    process->shared_rate = (struct hs_shared_rate){0};
    process->now_ns = process->address = 0;
    process->random = hs_random(&seed);
    process->recorder.random = hs_random(&seed);
}

// A thread also does this as it ends.
static inline void publish(struct simulation *process, struct actor *thread) {
    hs_throttle_share(&thread->throttle, &thread->buffer, &process->shared_rate, process->now_ns);
    hs_recorder_use_interval(&process->recorder, 0, thread->throttle.widest_interval);
    process->policy.process_bytes += hs_buffer_top(&thread->buffer) - thread->published_bytes;
    thread->published_bytes = hs_buffer_top(&thread->buffer);
}

static inline struct actor start_thread(struct simulation *process) {
    struct actor thread = {.buffer.random = hs_random(&process->random)};
    hs_throttle_open(&thread.throttle, &thread.buffer, &process->shared_rate, process->now_ns);
    return thread;
}

static inline uint64_t refill(struct simulation *process, struct actor *thread) {
    process->policy.peak_bytes = process->recorder.peak_bytes;
    return hs_throttle_refill(&thread->throttle, &thread->buffer, &process->policy,
                              process->now_ns);
}

// Returns whether the block was sampled.
static inline bool allocate(struct simulation *process, struct actor *thread, uintptr_t site,
                            size_t bytes, bool is_kept) {
    struct hs_buffer *buffer = &thread->buffer;
    if (!hs_buffer_overflows(buffer, bytes)) return false;
    hs_buffer_undo(buffer, bytes);
    hs_buffer_close(buffer);
    bool is_spent = hs_buffer_is_spent(buffer, bytes);
    if (is_spent) {
        uint64_t interval = refill(process, thread);
        if (interval != buffer->interval) hs_buffer_draw(buffer, interval);
    }
    double count = hs_buffer_take(buffer, bytes);
    if (count > 0) {
        struct hs_sample sample = {.address = process->address += 16,
                                   .size_bytes = bytes,
                                   .count = count,
                                   .interval = buffer->interval,
                                   .born.now_ns = process->now_ns};
        hs_throttle_sampled(&thread->throttle, buffer, bytes);
        publish(process, thread);
        add_sample(&process->recorder, site, sample);
        hs_buffer_draw(buffer, refill(process, thread));
        if (!is_kept) free_sample(&process->recorder, sample.address, sample.born);
    } else if (is_spent) {
        publish(process, thread);
    }
    hs_buffer_open(buffer);
    return count > 0;
}

#endif
