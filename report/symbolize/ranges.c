#include "report/symbolize/ranges.h"

static int by_start(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->owner, b->owner);
}

void ranges_sort(range_list *ranges) {
    SORT(*ranges, by_start);
}

const struct range *ranges_last_from(const range_list *ranges, uint64_t address) {
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &ranges->items[low - 1] : NULL;
}
