// Finds the blocks of an image by the best means that its allocator and its profile allow.
#ifndef HEAPSIEVE_REPORT_HEAP_BOUNDS_H
#define HEAPSIEVE_REPORT_HEAP_BOUNDS_H

#include "report/heap/heap.h"
#include "report/parse/profile.h"

// `profile` is of the image's moment, or NULL. Returns as glibc_walk does. Free the heap whatever
// the result.
char *heap_find(const struct image *image, const loaded_modules *modules,
                const struct profile *profile, struct heap *heap);

#endif
