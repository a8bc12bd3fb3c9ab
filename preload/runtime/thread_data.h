// What a thread needs beyond its TLS. These are reused, so threads in turn cost no more than one.
// They last as long as the profile, and neither taking one nor giving it up needs a lock.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_THREAD_DATA_H
#define HEAPSIEVE_PRELOAD_RUNTIME_THREAD_DATA_H

#include "preload/runtime/inspection.h"
#include "preload/runtime/self.h"
#include "sampler/throttle.h"
#include "unwind/cache/memo.h"
#include "unwind/merge.h"

// What getrusage said of a thread.
struct hs_usage {
    uint64_t read_ns; // zero if it has not been asked, or may not be
    uint64_t running_ns;
    long faults;
    long sleeps;
    long preemptions;
};

struct hs_thread_data {
    struct hs_self *owner; // NULL while vacant
    struct hs_thread_data *next;
    struct hs_thread_data *next_vacant;
    uint64_t published_bytes; // stands in for the owner's, where other threads can reach it
    struct hs_throttle throttle;
    uint64_t name_due_ns;
    struct hs_last_walk *last_walk; // in the memory that follows this, or else `merge`
    struct hs_memo *memo;   // of stacks with their sites; NULL until the thread has repeated some
    struct hs_merge *merge; // NULL until the thread has run Python
    uint32_t repeats;       // walks that found a known stack, while it has no memo
    bool is_renamed;        // the owner's record is not yet that of `name`
    struct hs_usage usage;
    uint32_t tid;
    uint64_t started_ns;
    char name[HS_THREAD_NAME_BYTES];
    struct hs_inspection inspection;
};

// One whose cached stack is empty and may have this depth, or NULL for want of memory.
struct hs_thread_data *hs_thread_data_acquire(uint32_t depth);
void hs_thread_data_release(struct hs_thread_data *data);

// Gives it a merge, and a new cached stack, of this depth. False for want of memory.
bool hs_thread_data_add_merge(struct hs_thread_data *data, uint32_t depth);

// The first of all of them, vacant or not.
struct hs_thread_data *hs_thread_data_first(void);

void hs_thread_data_forget_stacks(struct hs_thread_data *data);
void hs_thread_data_unmap_all(uint32_t depth);
void hs_thread_data_after_fork(void);

#endif
