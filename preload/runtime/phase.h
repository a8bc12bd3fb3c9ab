// Whether this process has a profile, in a word that every fork resets, also one that runs no
// handlers. The word is in a page that the kernel wipes in the child. Where the kernel cannot
// (before Linux 4.14), another page is withheld from the child, and each slow path asks after it.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_PHASE_H
#define HEAPSIEVE_PRELOAD_RUNTIME_PHASE_H

#include "sampler/os/system.h"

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
};

extern HS_HIDDEN struct hs_phase_page *hs_phase_page;
extern HS_HIDDEN bool hs_phase_misses_forks; // neither page works, so only hooks and handlers tell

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

#endif
