// The process's one profile: its start, which may come before our constructor, and its fresh start
// in a forked child.
#ifndef HEAPSIEVE_PRELOAD_PROCESS_H
#define HEAPSIEVE_PRELOAD_PROCESS_H

#include "preload/phase.h"
#include "sampler/ledger.h"

struct hs_process {
    uint32_t pid;
    bool wants_file; // at its next sample; under the ledger's lock
    uint64_t seed;
    struct hs_ledger ledger;
    struct hs_settings settings;
};

extern HS_HIDDEN struct hs_process hs_process;

static inline bool hs_process_is_profiled(void) {
    return hs_process_phase() == HS_PROFILED;
}

static inline bool hs_process_is_preparing(void) {
    return hs_process_phase() == HS_PREPARING;
}

// A vfork child shares our memory, and must neither end its parent's profile nor create its file.
static inline bool hs_process_is_ours(void) {
    return hs_process_is_profiled() && hs_process.pid == (uint32_t)HS_SYSCALL(getpid);
}

bool hs_process_prepare_now(void);

// Starts the profile if need be, and tells whether there is one. The caller is HS_RECORDING.
static inline bool hs_process_prepare(void) {
    return HS_LIKELY(hs_process_is_profiled()) || hs_process_prepare_now();
}

// Moves the profile from memory to its file, or says once why not. Under the ledger's lock.
void hs_process_create_file(void);

// To be called first thing in a forked child.
void hs_process_forked(void);

#endif
