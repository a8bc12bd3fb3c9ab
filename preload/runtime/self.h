// The calling thread's state. All zero is valid, and leads to the slow path.
//
// It is initial-exec TLS, which comes out of a small reserve and out of every thread's stack, so
// whatever is large lives in the thread's hs_thread_data.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_SELF_H
#define HEAPSIEVE_PRELOAD_RUNTIME_SELF_H

#include "preload/runtime/phase.h"
#include "sampler/buffer.h"
#include "sampler/os/system.h"
#include "unwind/machine/window.h"

// libheapsieve-attach.so binds its hooks itself, and runs nothing until it knows which system calls
// it may make.
#if HS_ATTACHES
#define HS_EXPORT
#define HS_CONSTRUCTOR
#else
#define HS_EXPORT __attribute__((visibility("default")))
#define HS_CONSTRUCTOR __attribute__((constructor))
#endif

enum hs_mode {
    HS_IN_HOST,
    HS_RECORDING =
        1, // we never allocate meanwhile, so a hook that sees this runs in a signal handler
    HS_IN_LIBC = 2,    // what libc allocates for us is not the host's
    HS_HAS_JUMPED = 4, // with either of those: longjmp has been called since
};

struct hs_self {
    struct hs_buffer buffer;
    struct hs_thread_data *data;
    uintptr_t last_block; // tracked since the current hook called the allocator, if any
    uint64_t
        published_bytes; // how much of the buffer's top is in the profile, while it has no `data`
    struct hs_own_stack stack;
    uint64_t clock_ns; // as read during clock_tick
    uint32_t clock_tick;
    uint32_t profile;        // the hs_process.profile that all of this belongs to, or zero
    uint32_t serial;         // from 1, in the order of first allocation
    hs_ref thread;           // the record for its name
    uint16_t cost_random;    // decides which slow paths are timed
    uint8_t mode;            // enum hs_mode
    bool is_leaving : 1;     // no hook will tell of its end, so it keeps no `data` and no buffer
    bool is_resolving : 1;   // inside dlsym, looking for the next allocator
    bool is_in_callback : 1; // one of the C API's
    bool is_in_python_pool;  // kept only while mappings are recorded
};

_Static_assert(sizeof(struct hs_self) <= 128, "keep TLS to two cache lines");

extern HS_HIDDEN __thread struct hs_self hs_self __attribute__((tls_model("initial-exec")));

// The fences order this against the thread's own signal handlers. They also stop the compiler from
// dropping the store before a call that is declared leaf, as dlsym is.
static inline void hs_set_mode(unsigned mode) {
    bool crosses = HS_ATTACHES && (hs_self.mode == HS_IN_HOST) != (mode == HS_IN_HOST);
    if (crosses && mode != HS_IN_HOST) hs_phase_hold();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    HS_STORE(hs_self.mode, (uint8_t)mode, RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (crosses && mode == HS_IN_HOST) hs_phase_let_go();
}

#endif
