// Reads the library's lists of its own pages and of the allocator's: see sampler/os/pages.h.
#ifndef HEAPSIEVE_REPORT_HEAP_PAGE_OWNERS_H
#define HEAPSIEVE_REPORT_HEAP_PAGE_OWNERS_H

#include "report/heap/heap.h"

// Takes all of the library's memory out of the roots, or adds a notice that it cannot.
void exclude_library(const struct image *image, const loaded_modules *modules, struct heap *heap);

// Likewise what the allocator has mapped. Returns false, and does nothing, if that is not known.
bool exclude_allocator_pages(const struct image *image, const loaded_modules *modules,
                             struct heap *heap);

// Adds the blocks that libc made for the library to the blocks, and to allocators_blocks. Returns
// false if they are not all known.
bool add_libc_blocks(const struct image *image, const loaded_modules *modules, struct heap *heap);

#endif
