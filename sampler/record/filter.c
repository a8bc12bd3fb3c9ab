#include "sampler/record/filter.h"

#include <string.h>
#include <sys/mman.h>

struct hs_filter hs_filter;

static unsigned with(unsigned cell, unsigned tag) {
    if (cell >= HS_CELL_ONE) return cell >= HS_CELL_TWO ? 3 : (cell ^ tag) + HS_CELL_TAGS;
    return cell ? cell + 1 : HS_CELL_ONE + tag;
}

static unsigned without(unsigned cell, unsigned tag) {
    if (cell >= HS_CELL_ONE) return cell >= HS_CELL_TWO ? (cell ^ tag) - HS_CELL_TAGS : 0;
    return cell - 1;
}

static inline void change(uintptr_t address, unsigned update(unsigned cell, unsigned tag)) {
    uint8_t *cell = &hs_filter.cells[hs_filter_index(address)], seen = HS_LOAD(*cell, RELAXED);
    while (seen != HS_CELL_FULL &&
           !__atomic_compare_exchange_n(cell, &seen, (uint8_t)update(seen, hs_filter_tag(address)),
                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void hs_filter_add(uintptr_t address) {
    change(address, with);
}

void hs_filter_remove(uintptr_t address) {
    change(address, without);
}

void hs_filter_fill(uintptr_t address) {
    HS_STORE(hs_filter.cells[hs_filter_index(address)], HS_CELL_FULL, RELAXED);
}

void hs_filter_clear(void) {
    size_t page_bytes = hs_auxiliary(AT_PAGESZ),
           head_bytes = -(uintptr_t)hs_filter.cells % page_bytes,
           whole_bytes = sizeof hs_filter.cells - page_bytes;
    uint8_t *pages = hs_filter.cells + head_bytes;
    memset(hs_filter.cells, 0, head_bytes);
    if (HS_SYSCALL(madvise, pages, whole_bytes, MADV_DONTNEED) != 0) memset(pages, 0, whole_bytes);
    memset(pages + whole_bytes, 0, page_bytes - head_bytes);
}
