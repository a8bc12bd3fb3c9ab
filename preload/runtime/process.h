// The process's one profile: its start, which may come before our constructor, and its fresh start
// in a forked child.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_PROCESS_H
#define HEAPSIEVE_PRELOAD_RUNTIME_PROCESS_H

#include "preload/runtime/phase.h"
#include "preload/runtime/self.h"
#include "sampler/record/access.h"

struct hs_process {
    uint32_t profile; // counts from 1, through the forks that led to this process
    uint32_t pid;
    bool wants_file; // at its next sample; under the recorder's lock
    uint64_t seed;
    struct hs_recorder recorder;
    struct hs_settings settings;
};

extern HS_HIDDEN struct hs_process hs_process;

static inline bool hs_process_is_profiled(void) {
    return hs_process_phase() == HS_PROFILED;
}

// Whether the calling thread belongs to a profile, and that is this process's.
static inline bool hs_process_is_current(void) {
    return hs_process_is_profiled() && hs_self.profile == hs_process.profile;
}

// A vfork child shares our memory, and must neither end its parent's profile nor create its file.
static inline bool hs_process_is_ours(void) {
    uint32_t pid;
    return hs_process_is_profiled() && (!(pid = hs_pid()) || pid == hs_process.pid);
}

bool hs_process_prepare_now(void);

// Starts the profile and joins the thread to it, if need be. Tells whether there is one. The caller
// is HS_RECORDING.
static inline bool hs_process_prepare(void) {
    return HS_LIKELY(hs_process_is_current()) || hs_process_prepare_now();
}

// Has the file created at the end of this update, if it was waiting for that. Under the recorder's
// lock.
static inline void hs_process_want_file(void) {
    if (HS_LIKELY(!hs_process.wants_file)) return;
    hs_process.wants_file = false;
    hs_recorder_want_file(&hs_process.recorder);
}

// To be called first thing in a forked child.
void hs_process_forked(void);

#endif
