// The state that all threads share. startup.h fills it in.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_PROCESS_H
#define HEAPSIEVE_PRELOAD_RUNTIME_PROCESS_H

#include "preload/runtime/phase.h"
#include "preload/runtime/self.h"
#include "sampler/record/access.h"
#include "sampler/throttle.h"

// What the runtime calls for the C API's listeners, once the thread is HS_IN_HOST again.
struct hs_listener_calls {
    void (*on_block)(uintptr_t address, size_t bytes, double count); // zero if not sampled
    void (*catch_up)(void); // makes the callbacks that are due, unless the lock is out of reach
    void (*after_fork)(void);
};

// A forked child starts with all of this zero.
struct hs_threads {
    uint32_t serials;
    uint32_t listeners;
    uint32_t deferred_settings; // changes to the header's that are still in the backlog
    size_t memo_bytes;          // this and the next under the recorder's lock
    struct hs_shared_rate shared_rate;
};

struct hs_process {
    uint32_t profile; // counts from 1, through the forks that led to this process
    uint32_t pid;
    bool wants_file;  // at its next sample; under the recorder's lock
    bool is_left_out; // a forked child that got no profile
    uint64_t seed;
    struct hs_threads threads;
    const struct hs_listener_calls *listener_calls; // set before a listener is counted
    uint32_t blind_spots;                           // notices that forked children inherit
    const char *shadowing_path;                     // with HS_NOTICE_ALLOCATOR_AHEAD
    bool samples_python_pools;
    // For a slow path to call while HS_RECORDING. True asks for the next safepoint to come soon.
    bool (*check_python)(uintptr_t caller);
    struct hs_recorder recorder;
    struct hs_settings settings;
};

extern HS_HIDDEN struct hs_process hs_process;
static struct hs_recorder *const recorder = &hs_process.recorder;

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

// Has the file created at the end of this update, if it was waiting for that. Under the recorder's
// lock.
static inline void hs_process_want_file(void) {
    if (HS_LIKELY(!hs_process.wants_file)) return;
    hs_process.wants_file = false;
    hs_recorder_want_file(recorder);
}

// All that a slow path pays while there are none. Pairs with hs_listeners_add.
static inline bool hs_has_listeners(void) {
    return HS_UNLIKELY(HS_LOAD(hs_process.threads.listeners, ACQUIRE));
}

static inline void hs_notify_listeners(void) {
    if (hs_has_listeners()) HS_LOAD(hs_process.listener_calls, RELAXED)->catch_up();
}

#endif
