#include "report/heap/heap.h"

#include <stdlib.h>

void heap_free(struct heap *heap) {
    free(heap->blocks.items);
    free(heap->owned.items);
    free((void *)heap->owners.items);
    free((void *)heap->notices.items);
    string_pool_free(&heap->strings);
    *heap = (struct heap){0};
}
