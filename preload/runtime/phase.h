// Whether this process has a profile, in a word that every fork resets, also one that runs no
// handlers. The word is in a page that the kernel wipes in the child. Where the kernel cannot
// (before Linux 4.14), another page is withheld from the child, and each slow path asks after it.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_PHASE_H
#define HEAPSIEVE_PRELOAD_RUNTIME_PHASE_H

#include "sampler/os/processor.h"
#include "sampler/os/system.h"

// One in libheapsieve-attach.so, whose profiles begin and end while the process goes on.
#ifndef HS_ATTACHES
#define HS_ATTACHES 0
#endif

enum { HS_HOLD_COUNTS = 31 };

enum hs_phase {
    HS_UNPREPARED, // not started yet, or just forked
    HS_PREPARING,
    HS_PROFILED,
    HS_NOT_PROFILED,
    HS_PROFILED_UNLESS_FORKED, // stored, but never returned
};

struct hs_phase_page {
    uint32_t phase;
    uint32_t forked_pid;    // as the fork handler saw it, if one ran
    bool has_missed_blocks; // of a thread that could not wait for another to start the profile
    // The rest is for attaching.
    uint32_t closes_buffers; // some thread is writing to the TLS of others
    struct {
        _Alignas(64) uint32_t count;
    } holds[HS_HOLD_COUNTS]; // several, so that threads seldom share one
};

extern HS_HIDDEN struct hs_phase_page *hs_phase_page;
extern HS_HIDDEN bool hs_phase_misses_forks; // neither page works, so only hooks and handlers tell

// Maps the page, unless that is done.
void hs_phase_open(void);

// Goes from HS_UNPREPARED to HS_PREPARING, and returns true in the one thread that did so.
bool hs_phase_claim(void);

// After that: false if, for want of memory, forks would go unnoticed.
bool hs_phase_sees_forks(void);

// Ends HS_PREPARING.
void hs_phase_publish(bool is_profiled);

enum hs_phase hs_phase_unless_forked(void);

// Acquires, paired with hs_phase_publish.
static inline enum hs_phase hs_process_phase(void) {
    struct hs_phase_page *page = HS_LOAD(hs_phase_page, ACQUIRE);
    enum hs_phase phase = HS_LIKELY(page) ? HS_LOAD(page->phase, ACQUIRE) : HS_UNPREPARED;
    return HS_UNLIKELY(phase == HS_PROFILED_UNLESS_FORKED) ? hs_phase_unless_forked() : phase;
}

// A profile that a thread has found HS_PROFILED between these two stays in memory until the second.
// Being in any mode but HS_IN_HOST is such a hold. They cost the preloaded libraries nothing.
static inline uint32_t *hs_phase_own_holds(void) {
    return &hs_phase_page->holds[hs_thread_pointer() / HS_PAGE_BYTES % HS_HOLD_COUNTS].count;
}

static inline void hs_phase_hold(void) {
    if (HS_ATTACHES) __atomic_fetch_add(hs_phase_own_holds(), 1, __ATOMIC_SEQ_CST);
}

static inline void hs_phase_let_go(void) {
    if (HS_ATTACHES) __atomic_fetch_sub(hs_phase_own_holds(), 1, __ATOMIC_RELEASE);
}

// Waits until each hold that was taken before this call is given up, and tells whether it was.
bool hs_phase_await_holds(uint64_t timeout_ns);

#endif
