#include "sampler/filter.h"

struct hs_filter hs_filter;

static void step(uintptr_t address, int by) {
    uint8_t *counter = &hs_filter.counters[hs_filter_index(address)],
            seen = HS_LOAD(*counter, RELAXED);
    while (seen != UINT8_MAX &&
           !__atomic_compare_exchange_n(counter, &seen, (uint8_t)(seen + by), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void hs_filter_add(uintptr_t address) {
    step(address, 1);
}

void hs_filter_remove(uintptr_t address) {
    step(address, -1);
}
