// Finds the longest that a thread has waited for the profile's disk.
//
// An update that took long may also have lost its processor, or had much to do. So it
// counts only if the thread slept and took a page fault, and less the time for which it ran.
//
// Under `exact` a second reading of the clock would be a tenth of the cost, so an update is timed
// only if it left maintenance to do, as one that held another thread up does.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_DISK_WAIT_H
#define HEAPSIEVE_PRELOAD_RUNTIME_DISK_WAIT_H

#include "preload/runtime/process.h"
#include "preload/runtime/thread_data.h"

#define HS_LEAST_WAIT_NS (5 * HS_MILLISECOND_NS)
#define HS_USAGE_LIFE_NS (20 * HS_MILLISECOND_NS)

void hs_disk_wait_refresh(uint64_t now_ns);
void hs_disk_wait_examine(uint64_t start_ns);

// For a thread that could not have the lock: tells a profile on a disk of the backlog and the
// losses, unless the lock's holder is itself waiting for that disk.
void hs_disk_wait_publish_losses(void);

// After a jump out of the library, or in a forked child.
void hs_disk_wait_recover(bool has_forked);

static inline bool hs_profile_is_on_disk(void) {
    return HS_LOAD(recorder->store.is_on_disk, RELAXED);
}

// To be called with fresh readings of the clock.
static inline void hs_disk_wait_prepare(uint64_t now_ns) {
    if (hs_profile_is_on_disk() && hs_self.data &&
        HS_UNLIKELY(now_ns > hs_self.data->usage.read_ns + HS_USAGE_LIFE_NS))
        hs_disk_wait_refresh(now_ns);
}

static inline void hs_disk_wait_end(uint64_t start_ns) {
    if (hs_profile_is_on_disk() && HS_UNLIKELY(hs_coarse_ns() > start_ns + HS_LEAST_WAIT_NS))
        hs_disk_wait_examine(start_ns);
}

#endif
