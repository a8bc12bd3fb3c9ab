// Walks the chunks of glibc's malloc, without its debug information.
#ifndef HEAPSIEVE_REPORT_HEAP_GLIBC_H
#define HEAPSIEVE_REPORT_HEAP_GLIBC_H

#include "report/heap/heap.h"

// Fills an empty heap. Returns NULL, or why the heap is corrupt or not understood, as a sentence
// without its full stop; the caller frees that.
char *glibc_walk(const struct image *image, const loaded_modules *modules, struct heap *heap);

#endif
