#include "sampler/filter.h"

uint8_t hs_filter[1 << HS_FILTER_BITS];

static void step(uintptr_t address, int by) {
    uint8_t *counter = hs_filter_counter(address), seen = HS_LOAD(*counter, RELAXED);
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
