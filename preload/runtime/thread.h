// A thread's start, its safepoints and its end. Except where a function says otherwise it
// acts on the calling thread, which is HS_RECORDING with its buffer closed.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_THREAD_H
#define HEAPSIEVE_PRELOAD_RUNTIME_THREAD_H

#include "preload/runtime/guard.h"
#include "preload/runtime/thread_name.h"

// Arranges to hear of each thread's end. The sooner the better, since the host may use up the keys.
void hs_threads_open(void);

// Gets thread data, if there is memory for it, as a block of this size is allocated. Returns false
// if the thread must call hs_thread_stop before it leaves the slow path.
bool hs_thread_start(uint64_t now_ns, size_t bytes);

// Publishes the byte count and releases the thread data.
void hs_thread_stop(void);

// A safepoint's first half: sizes the next buffer, and returns the interval to sample it with.
uint64_t hs_thread_refill(uint64_t now_ns);

// Its second half, under the recorder's lock: brings the byte count and the thread's name up to
// date.
void hs_thread_publish(uint64_t now_ns);

// Begins an update with that second half, if it has the lock.
static inline struct hs_update hs_thread_begin_update(uint64_t now_ns, uint64_t timeout_ns) {
    hs_thread_refresh_name(now_ns);
    struct hs_update update = hs_begin_update(now_ns, timeout_ns);
    if (HS_LIKELY(update.is_locked)) hs_thread_publish(now_ns);
    return update;
}

// Publishes every other thread's open buffer, under the recorder's lock.
void hs_threads_publish_others(void);

// After a detach, from outside, when no thread holds the profile: has each thread's next block take
// the slow path, and gives back all thread data.
void hs_threads_close(void);

// See hs_moment.
static inline uint32_t hs_thread_stamp(void) {
    return (uint32_t)((hs_buffer_top(&hs_self.buffer) + ((uint64_t)hs_self.serial << 40)) *
                          UINT64_C(0x9e3779b97f4a7c15) >>
                      32);
}

// The time, to a few microseconds. In exact mode the clock would be a third of the cost, so it is
// read only when the processor's counter has moved on.
static inline uint64_t hs_thread_now_ns(void) {
    if (hs_self.buffer.interval == HS_INTERVAL_EXACT && !HS_LOAD(hs_clock.is_restricted, RELAXED)) {
        uint32_t tick = hs_tick();
        if (HS_LIKELY(tick == hs_self.clock_tick)) return hs_self.clock_ns;
        hs_self.clock_tick = tick;
    }
    uint64_t now_ns = hs_self.clock_ns = hs_now_ns();
    if (hs_self.mode == HS_RECORDING) hs_disk_wait_prepare(now_ns);
    return now_ns;
}

#endif
