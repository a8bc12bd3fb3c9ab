// A thread's comings and goings, and its safepoints. Except where a function says otherwise it
// acts on the calling thread, which is HS_RECORDING with its buffer closed.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_THREAD_H
#define HEAPSIEVE_PRELOAD_RUNTIME_THREAD_H

#include "preload/runtime/guard.h"

// Arranges to hear of each thread's end. Called once, at start-up.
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

// While this counts changes to the settings that are deferred, the header's are out of date.
extern HS_HIDDEN uint32_t hs_deferred_settings;

// Comes before hs_thread_publish, and needs no lock.
void hs_thread_read_name(uint64_t now_ns);

static inline void hs_thread_refresh_name(uint64_t now_ns) {
    if (hs_self.data && HS_UNLIKELY(now_ns >= hs_self.data->name_due_ns))
        hs_thread_read_name(now_ns);
}

// What a deferred change needs to know of the thread that it came from.
struct hs_thread_name {
    hs_ref record;
    bool is_renamed; // the record is still that of an earlier name
    char name[HS_THREAD_NAME_BYTES];
};

struct hs_thread_name hs_thread_name(void);
hs_ref hs_thread_record(const struct hs_thread_name *thread); // under the recorder's lock

// The site of the stack that was just walked, under the recorder's lock.
hs_ref hs_thread_site(const struct hs_stack *stack);

// The site of the caller's stack if the memo has it, else zero. Needs thread data, and no lock.
static inline hs_ref hs_thread_cached_site(const struct hs_caller *caller) {
    return hs_self.data->memo ? hs_memo_get(hs_self.data->memo, caller) : 0;
}

// Publishes every other thread's open buffer, under the recorder's lock.
void hs_threads_publish_others(void);

// In a process that is not profiled: counts the block, and keeps the thread off the slow path.
void hs_thread_ignore(size_t bytes);

// Makes the thread part of this process's profile, with nothing of its parent's.
void hs_thread_join(void);

// In a forked child: forgets all threads.
void hs_threads_after_fork(void);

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
