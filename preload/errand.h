// An errand is a stay in the books on behalf of the C API, which steps out for each callback.
//
// Inside, the thread is HS_RECORDING, holds the ledger's lock and computes in the default
// floating-point mode. Outside, it is the host's again, except that no callback starts.
#ifndef HEAPSIEVE_PRELOAD_ERRAND_H
#define HEAPSIEVE_PRELOAD_ERRAND_H

#define HEAPSIEVE_TYPES_ONLY_
#include "preload/heapsieve.h"
#include "preload/process.h"
#include "preload/self.h"

struct hs_errand {
    bool is_inside;
    bool is_nested; // a callback began it
    uint32_t pid;
    hs_float_state floats;
    // Put back after each callback.
    int hosts_errno;
    int cancel_state;
    uintptr_t last_block;
};

// Returns zero, -ENOSYS or -EBUSY.
int hs_errand_begin(struct hs_errand *errand);

// Does nothing to an errand that is outside.
void hs_errand_end(struct hs_errand *errand);

// These surround a callback. The thread stays outside, and the errand is over, if the lock is stuck
// or the callback has forked and this is the child.
void hs_errand_step_out(struct hs_errand *errand);
bool hs_errand_step_in(struct hs_errand *errand);

static inline struct heapsieve_sample hs_public_sample(uintptr_t address, size_t bytes,
                                                       double count) {
    return (struct heapsieve_sample){sizeof(struct heapsieve_sample),
                                     (void *)(address & ~HS_POOL_BIT), bytes, count};
}

#endif
