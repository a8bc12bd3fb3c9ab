// Times the library's own work, for `heapsieve stats`. Reading the clock costs as much as some of
// that work, so only one slow path in HS_TIMED_ONE_IN is timed.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_COST_H
#define HEAPSIEVE_PRELOAD_RUNTIME_COST_H

#include "preload/runtime/process.h"

// Returns the time if this slow path is to be timed, else zero.
static inline uint64_t hs_cost_start(void) {
    // Unlike a plain count, this does not keep time with a loop of malloc and free.
    hs_self.cost_random = (uint16_t)(hs_self.cost_random * 25173U + 13849U);
    return HS_UNLIKELY(hs_self.cost_random < (UINT16_MAX + 1) / HS_TIMED_ONE_IN) ? hs_now_ns() : 0;
}

// Likewise, at the end of a phase that began at `start_ns`.
static inline uint64_t hs_cost_lap(uint64_t start_ns) {
    return HS_UNLIKELY(start_ns) ? hs_now_ns() : 0;
}

// Under the recorder's lock.
static inline void hs_cost_add(enum hs_cost_phase phase, uint64_t start_ns, uint64_t end_ns) {
    if (HS_LIKELY(!start_ns) || end_ns < start_ns) return;
    struct hs_cost *cost = &hs_process.recorder.store.header->costs[phase];
    int bits = 63 - __builtin_clzll((end_ns - start_ns) | 1);
    cost->timings[bits < HS_COST_CLASSES ? bits : HS_COST_CLASSES - 1]++;
    cost->timed_ns += end_ns - start_ns;
}

#endif
