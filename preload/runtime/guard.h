// The one way into the profiler and out of it.
//
// Between hs_enter and hs_leave a thread is HS_RECORDING: it belongs to this process's profile, and
// a hook that it reaches from a signal handler keeps out. There it may change the recorder, either
// under the lock or by deferring the change.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_GUARD_H
#define HEAPSIEVE_PRELOAD_RUNTIME_GUARD_H

#include "preload/runtime/disk_wait.h"
#include "preload/runtime/process.h"

// Fails if the thread has interrupted the library, or the process is not profiled.
static inline bool hs_enter_for_integers(void) {
    if (HS_UNLIKELY(hs_self.mode != HS_IN_HOST)) return false;
    hs_set_mode(HS_RECORDING);
    if (HS_LIKELY(hs_process_prepare())) return true;
    hs_set_mode(HS_IN_HOST);
    return false;
}

// Likewise, and sets the host's floating-point state aside. Only paths that round nothing may do
// without that.
static inline bool hs_enter(hs_float_state *floats) {
    if (!hs_enter_for_integers()) return false;
    *floats = hs_float_enter();
    return true;
}

// Why either failed, as the C API puts it.
static inline int hs_failure_to_enter(void) {
    return hs_self.mode == HS_IN_HOST ? -ENOSYS : -EBUSY;
}

static inline void hs_leave(hs_float_state floats) {
    hs_float_leave(floats);
    hs_set_mode(HS_IN_HOST);
}

// These two surround a change, which is to be deferred unless the update `is_locked`.
struct hs_update {
    uint64_t start_ns;
    bool is_locked;
};

static inline struct hs_update hs_begin_update(uint64_t now_ns, uint64_t timeout_ns) {
    return (struct hs_update){now_ns, hs_recorder_lock(&hs_process.recorder, now_ns, timeout_ns)};
}

void hs_end_update_without_lock(void);

static inline void hs_end_update(struct hs_update update) {
    if (HS_UNLIKELY(!update.is_locked))
        hs_end_update_without_lock();
    else if (HS_LIKELY(!hs_recorder_unlock(&hs_process.recorder)) &&
             hs_self.buffer.interval == HS_INTERVAL_EXACT)
        return;
    hs_disk_wait_end(update.start_ns);
}

// A change and its data, which is copied if the change is deferred.
struct hs_request {
    hs_change *change;
    void *data;
    size_t bytes;
    const struct hs_stack *stack;
    bool may_drop; // if the backlog is full
};

// Adds the change to the backlog, and returns false if it is lost. A signal handler may call this.
bool hs_defer(struct hs_request request);

// Makes the change now, or else defers it.
bool hs_submit(struct hs_request request);

// hs_submit from outside the library. Returns zero, -ENOSYS if the process is not profiled, or
// -EBUSY if the thread has interrupted the library or the change is lost.
int hs_enter_and_submit(struct hs_request request);

// For a hook that finds its thread inside the library: sees whether that is only because a signal
// handler or a pool's callback jumped out, and if so puts things right and returns true.
struct hs_caller;
bool hs_recover(const struct hs_caller *caller);

// Puts things right, for a thread that is known to have left the library for good.
void hs_recover_now(void);

#endif
