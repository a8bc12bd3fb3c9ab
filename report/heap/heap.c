#include "report/heap/heap.h"

#include "report/base/text.h"

#include <stdlib.h>

void heap_may_miss_leaks(struct heap *heap, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    const char *notice = intern(&heap->strings, text);
    free(text);
    heap->may_miss_leaks = true;
    for (size_t i = 0; i < heap->notices.count; i++)
        if (heap->notices.items[i] == notice) return;
    PUSH(heap->notices, notice);
}

void heap_free(struct heap *heap) {
    free(heap->blocks.items);
    free(heap->owned.items);
    free(heap->allocators_blocks.items);
    free((void *)heap->owners.items);
    free((void *)heap->notices.items);
    string_pool_free(&heap->strings);
    *heap = (struct heap){0};
}
