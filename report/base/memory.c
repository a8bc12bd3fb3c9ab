#include "report/base/memory.h"

#include "report/base/status.h"

#include <stdio.h>
#include <stdlib.h>

void *allocated(void *block) {
    if (block) return block;
    fputs("heapsieve: out of memory\n", stderr);
    exit(STATUS_BAD_INPUT);
}

void *zeroed(size_t count, size_t item_bytes) {
    return allocated(calloc(count ? count : 1, item_bytes));
}

void *with_room(void *items, size_t count, size_t *capacity, size_t item_bytes) {
    if (items && count <= *capacity) return items;
    *capacity = count + count / 2 + 8;
    return allocated(reallocarray(items, *capacity, item_bytes));
}

void sort_items(void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *)) {
    if (count) qsort(items, count, item_bytes, compare);
}
