// The one way into the profiler and out of it.
//
// Between entering and hs_leave a thread is HS_RECORDING: it belongs to this process's profile, and
// a hook that it reaches from a signal handler keeps out. There it may change the recorder, in an
// update: under the lock, or else by deferring the change.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_GUARD_H
#define HEAPSIEVE_PRELOAD_RUNTIME_GUARD_H

#include "preload/runtime/disk_wait.h"
#include "preload/runtime/process.h"

// What hs_leave gives back to the host.
struct hs_guard {
    hs_float_state floats;
    bool holds_floats;
    uint8_t mode;
};

// Enters from any mode, for a caller that has looked at the mode itself. hs_leave will set this
// one.
static inline struct hs_guard hs_enter_anyway(uint8_t mode) {
    hs_set_mode(HS_RECORDING);
    return (struct hs_guard){.mode = mode};
}

// Sets the host's floating-point state aside, once. That is slow, so paths that only add whole
// numbers do without.
static inline void hs_allow_rounding(struct hs_guard *guard) {
    guard->floats = hs_float_enter();
    guard->holds_floats = true;
}

static inline void hs_leave(struct hs_guard guard) {
    if (guard.holds_floats) hs_float_leave(guard.floats);
    hs_set_mode(guard.mode);
}

bool hs_join_profile_slowly(void);

// Inside: tells whether there is a profile, which this starts if need be.
static inline bool hs_join_profile(void) {
    return HS_LIKELY(hs_process_is_current()) || hs_join_profile_slowly();
}

// Fails if the thread has interrupted the library, or the process is not profiled.
static inline bool hs_enter_for_integers(struct hs_guard *guard) {
    if (HS_UNLIKELY(hs_self.mode != HS_IN_HOST)) return false;
    *guard = hs_enter_anyway(HS_IN_HOST);
    if (HS_LIKELY(hs_join_profile())) return true;
    hs_leave(*guard);
    return false;
}

// The usual way in: likewise, with rounding allowed.
bool hs_enter(struct hs_guard *guard);

// Why either failed, as the C API puts it.
static inline int hs_failure_to_enter(void) {
    return hs_self.mode == HS_IN_HOST ? -ENOSYS : -EBUSY;
}

// These two surround a change, which is to be deferred unless the update `is_locked`.
struct hs_update {
    uint64_t start_ns;
    bool is_locked;
};

static inline struct hs_update hs_begin_update(uint64_t now_ns, uint64_t timeout_ns) {
    return (struct hs_update){now_ns, hs_recorder_lock(recorder, now_ns, timeout_ns)};
}

void hs_end_update_without_lock(void);

static inline void hs_end_update(struct hs_update update) {
    if (HS_UNLIKELY(!update.is_locked))
        hs_end_update_without_lock();
    else if (HS_LIKELY(!hs_recorder_unlock(recorder)) &&
             hs_self.buffer.interval == HS_INTERVAL_EXACT)
        return;
    hs_disk_wait_end(update.start_ns);
}

// A change and its data, which is copied if the change is deferred.
struct hs_request {
    hs_change *change;
    void *data;
    size_t bytes;
    enum { HS_MUST_KEEP, HS_MAY_DROP } when_full; // the backlog
    const struct hs_stack **stack;                // a member of the data, if that has a stack
};

#define HS_REQUEST(function, variable, ...)         \
    ((struct hs_request){.change = (function),      \
                         .data = &(variable),       \
                         .bytes = sizeof(variable), \
                         .when_full = __VA_ARGS__})

// Adds the change to the backlog, and returns false if it is lost. A signal handler may call this.
bool hs_defer(struct hs_request request);

// A whole update: makes the change now, or else defers it.
bool hs_submit(struct hs_request request);

#endif
