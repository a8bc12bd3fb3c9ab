// Address ranges in order, searched by bisection.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_RANGES_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_RANGES_H

#include "report/base/memory.h"

#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;
    size_t owner;   // an index into the caller's own vector
    uint64_t reach; // the highest end of this range and those before it, once sorted
};

typedef VECTOR(struct range) range_list;

// Sorts by start, then by owner.
void ranges_sort(range_list *ranges);

// The last range that starts at or before the address, or NULL. It may end before the address.
const struct range *ranges_last_from(const range_list *ranges, uint64_t address);

// Goes through the ranges that hold the address, from the last to start. Pass NULL as `previous`
// for the first. Returns NULL when there are no more.
const struct range *ranges_holding(const range_list *ranges, uint64_t address,
                                   const struct range *previous);

// Ranges are added with this, and then sorted.
void ranges_add(range_list *ranges, uint64_t start, uint64_t end, size_t owner);

#endif
