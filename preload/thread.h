// A thread's comings and goings, and its safepoints. Except where a function says otherwise it
// acts on the calling thread, which is HS_RECORDING with its buffer closed.
#ifndef HEAPSIEVE_PRELOAD_THREAD_H
#define HEAPSIEVE_PRELOAD_THREAD_H

#include "preload/self.h"
#include "preload/steps.h"
#include "sampler/throttle.h"
#include "unwind/memo.h"

// What a thread needs beyond its TLS. Desks are reused, so threads in turn cost no more than one.
struct hs_desk {
    struct hs_self *owner; // NULL while vacant
    struct hs_desk *next;
    struct hs_desk *next_vacant;
    struct hs_throttle throttle;
    uint64_t arrived_ns;
    uint64_t name_due_ns;
    struct hs_trail *trail; // in the memory that follows
    struct hs_memo *memo;   // of stacks with their sites; NULL until the desk has earned one
    uint32_t repeats;       // walks that found a known stack, while it has no memo
    struct hs_steps steps;
};

// Arranges to hear of each thread's end. Called once, at start-up.
void hs_threads_open(void);

// Gets a desk, if there is memory for one, as a block of this size is allocated. Returns false if
// the thread must depart again before it leaves the slow path.
bool hs_thread_arrive(uint64_t now_ns, size_t bytes);

// Publishes the byte count and gives the desk up.
void hs_thread_depart(void);

// A safepoint's first half: sizes the next buffer, and returns the interval to sample it with.
uint64_t hs_thread_refill(uint64_t now_ns);

// Its second half, under the ledger's lock: brings the byte count and the thread's name up to date.
void hs_thread_publish(uint64_t now_ns);

// The site of the stack that was just walked, under the ledger's lock.
hs_ref hs_thread_site(const struct hs_stack *stack);

// The site of the caller's stack if the memo has it, else zero. Needs a desk, and no lock.
static inline hs_ref hs_thread_recall(const struct hs_caller *caller, uint64_t now_ns) {
    struct hs_desk *desk = hs_self.desk;
    // A site is of one thread name, which is about to be read again.
    return desk->memo && now_ns < desk->name_due_ns ? hs_memo_recall(desk->memo, caller) : 0;
}

// Publishes every other thread's open buffer, under the ledger's lock.
void hs_threads_publish_others(void);

// In a process that is not profiled: counts the block, and keeps the thread off the slow path.
void hs_thread_ignore(size_t bytes);

// In a forked child: forgets all threads, and starts the calling one afresh.
void hs_threads_after_fork(void);

static inline uint32_t hs_thread_stamp(void) {
    return (uint32_t)((hs_buffer_top(&hs_self.buffer) + ((uint64_t)hs_self.serial << 40)) *
                          UINT64_C(0x9e3779b97f4a7c15) >>
                      32);
}

// The time, to a few microseconds. In exact mode the clock would be a third of the cost, so it is
// read only when the processor's counter has moved on.
static inline uint64_t hs_thread_now_ns(void) {
    if (hs_self.buffer.interval != HS_INTERVAL_EXACT) return hs_now_ns();
    uint32_t tick = hs_tick();
    if (HS_UNLIKELY(tick != hs_self.clock_tick)) {
        hs_self.clock_ns = hs_now_ns();
        hs_self.clock_tick = tick;
    }
    return hs_self.clock_ns;
}

#endif
