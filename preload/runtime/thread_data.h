// What a thread needs beyond its TLS. Desks are reused, so threads in turn cost no more than one.
// They are never unmapped, and neither taking one nor giving it up needs a lock.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_THREAD_DATA_H
#define HEAPSIEVE_PRELOAD_RUNTIME_THREAD_DATA_H

#include "preload/runtime/inspection.h"
#include "preload/runtime/self.h"
#include "sampler/throttle.h"
#include "unwind/cache/memo.h"

// What getrusage said of a thread.
struct hs_usage {
    uint64_t read_ns; // zero if it has not been asked, or may not be
    uint64_t running_ns;
    long faults;
    long sleeps;
    long preemptions;
};

struct hs_desk {
    struct hs_self *owner; // NULL while vacant
    struct hs_desk *next;
    struct hs_desk *next_vacant;
    uint64_t published_bytes; // stands in for the owner's, where other threads can reach it
    struct hs_throttle throttle;
    uint64_t name_due_ns;
    struct hs_trail *trail; // in the memory that follows
    struct hs_memo *memo;   // of stacks with their sites; NULL until the desk has earned one
    uint32_t repeats;       // walks that found a known stack, while it has no memo
    bool is_renamed;        // the owner's record is not yet that of `name`
    struct hs_usage usage;
    uint32_t tid;
    uint64_t arrived_ns;
    char name[HS_THREAD_NAME_BYTES];
    struct hs_steps steps;
};

// A desk with an empty trail of this depth, or NULL for want of memory.
struct hs_desk *hs_desk_take(uint32_t depth);
void hs_desk_give_up(struct hs_desk *desk);

// The first of all desks, vacant or not.
struct hs_desk *hs_desks(void);

void hs_desk_forget_stacks(struct hs_desk *desk);
void hs_desks_after_fork(void);

#endif
