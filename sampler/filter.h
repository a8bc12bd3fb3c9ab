// The counting filter that lets `free` pass an unsampled block with one load.
//
// Invariant: the counter of every address that was added and not yet removed is above zero. A
// counter that reaches its limit stays there, since it no longer knows how many it stands for.
#ifndef HEAPSIEVE_SAMPLER_FILTER_H
#define HEAPSIEVE_SAMPLER_FILTER_H

#include "sampler/system.h"

enum { HS_FILTER_BITS = 20 };

struct hs_filter {
    // For the hook of `free`: where to go for each value of a counter. Being next to the counters,
    // it shares their base register.
    void (*routes[UINT8_MAX + 1])(void *block);
    uint8_t counters[1 << HS_FILTER_BITS];
};

extern HS_HIDDEN struct hs_filter hs_filter;

// One counter for each 4096/43 bytes, so 6 KB of heap share a cache line and a small heap touches
// few pages. The odd multiplier spreads page-aligned blocks over all the counters.
static inline uint32_t hs_filter_index(uintptr_t address) {
    return (uint32_t)address * 43 >> (32 - HS_FILTER_BITS);
}

// A plain load: whoever frees a block has synchronised with the malloc that added it.
static inline bool hs_filter_may_hold(const void *block) {
    return HS_UNLIKELY(hs_filter.counters[hs_filter_index((uintptr_t)block)]);
}

// Any thread may call these at any time.
void hs_filter_add(uintptr_t address);
void hs_filter_remove(uintptr_t address);

#endif
