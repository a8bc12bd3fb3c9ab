#include "report/symbolize/ranges.h"

static int by_start(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->owner, b->owner);
}

void ranges_add(range_list *ranges, uint64_t start, uint64_t end, size_t owner) {
    PUSH(*ranges, (struct range){start, end, owner, 0});
}

void ranges_sort(range_list *ranges) {
    SORT(*ranges, by_start);
    uint64_t reach = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        if (reach < ranges->items[i].end) reach = ranges->items[i].end;
        ranges->items[i].reach = reach;
    }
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

const struct range *ranges_holding(const range_list *ranges, uint64_t address,
                                   const struct range *previous) {
    const struct range *from = previous ? previous : ranges_last_from(ranges, address);
    size_t left = from ? (size_t)(from - ranges->items) + !previous : 0;
    while (left-- && ranges->items[left].reach > address)
        if (ranges->items[left].end > address) return &ranges->items[left];
    return NULL;
}
