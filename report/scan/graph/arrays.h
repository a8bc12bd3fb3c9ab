// Arrays with an item for each block or pointer. They lie on huge pages where the kernel allows,
// since they are read at random, and what is freed goes straight back to it.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_ARRAYS_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_ARRAYS_H

#include <stddef.h>

// All zero. It takes no memory until it is written. Running out ends the command.
void *array_new(size_t count, size_t item_bytes) __attribute__((returns_nonnull));

void *array_resize(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));

// NULL may be freed.
void array_free(void *items);

#endif
