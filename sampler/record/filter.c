#include "sampler/record/filter.h"

struct hs_filter hs_filter;

static unsigned with(unsigned cell, unsigned tag) {
    if (cell >= HS_CELL_ONE) return cell >= HS_CELL_TWO ? 3 : (cell ^ tag) + HS_CELL_TAGS;
    return cell ? cell + (cell != HS_CELL_FULL) : HS_CELL_ONE + tag;
}

static unsigned without(unsigned cell, unsigned tag) {
    if (cell >= HS_CELL_ONE) return cell >= HS_CELL_TWO ? (cell ^ tag) - HS_CELL_TAGS : 0;
    return cell - (cell != HS_CELL_FULL);
}

static inline void change(uintptr_t address, unsigned update(unsigned cell, unsigned tag)) {
    uint8_t *cell = &hs_filter.cells[hs_filter_index(address)], seen = HS_LOAD(*cell, RELAXED);
    while (!__atomic_compare_exchange_n(cell, &seen, (uint8_t)update(seen, hs_filter_tag(address)),
                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void hs_filter_add(uintptr_t address) {
    change(address, with);
}

void hs_filter_remove(uintptr_t address) {
    change(address, without);
}
