// The counting filter that lets `free` pass an unsampled block with one load.
//
// Neighbouring addresses share a cell. One that holds a single address also keeps six bits of it,
// its tag, which turn the neighbours away in a few more instructions. A cell is:
//
//     0 to 126       that many addresses
//     127            too many to count, or filled, so it stays so
//     128 + tag      one address
//     192 + tags     two, with their tags combined by exclusive or
//
// Invariant: hs_filter_may_hold is true of every address that was added and not yet removed.
#ifndef HEAPSIEVE_SAMPLER_RECORD_FILTER_H
#define HEAPSIEVE_SAMPLER_RECORD_FILTER_H

#include "sampler/os/system.h"

enum {
    HS_FILTER_BITS = 20,
    HS_CELL_FULL = 127,
    HS_CELL_ONE = 128,
    HS_CELL_TWO = 192,
    HS_CELL_TAGS = 64,
};

struct hs_filter {
    // For the hook of `free`: where to go for each value of a cell. Being next to the cells, it
    // shares their base register.
    void (*routes[UINT8_MAX + 1])(void *block);
    uint8_t cells[1 << HS_FILTER_BITS];
};

extern HS_HIDDEN struct hs_filter hs_filter;

// One cell for each 4096/9 bytes, so 29 KB of heap share a cache line and 1.9 MB a page: a finer
// grain costs a large heap cache misses. The odd multiplier spreads page-aligned blocks over all
// the cells.
static inline uint32_t hs_filter_index(uintptr_t address) {
    return (uint32_t)address * 9 >> (32 - HS_FILTER_BITS);
}

static inline unsigned hs_filter_tag(uintptr_t address) {
    return address / 8 % HS_CELL_TAGS;
}

// A plain load: whoever frees a block has synchronised with the malloc that added it.
static inline bool hs_filter_may_hold(const void *block) {
    uintptr_t address = (uintptr_t)block;
    if (HS_LIKELY(!hs_filter.cells[hs_filter_index(address)])) return false;
    __asm__("" : "+r"(address)); // or the fast path above would keep its values for what follows
    unsigned tag =
        HS_LOAD(hs_filter.cells[hs_filter_index(address)], RELAXED) - (unsigned)HS_CELL_ONE;
    return tag >= HS_CELL_TAGS || tag == hs_filter_tag(address);
}

// Any thread may call these at any time.
void hs_filter_add(uintptr_t address);
void hs_filter_remove(uintptr_t address);

// Has the filter hold the address, and its neighbours, until it is cleared.
void hs_filter_fill(uintptr_t address);

// Removes every address, and gives the pages back.
void hs_filter_clear(void);

#endif
