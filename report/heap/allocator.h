// Tells from an image which allocator serves malloc, and what else manages memory there.
#ifndef HEAPSIEVE_REPORT_HEAP_ALLOCATOR_H
#define HEAPSIEVE_REPORT_HEAP_ALLOCATOR_H

#include "report/heap/heap.h"

enum allocator_kind {
    ALLOCATOR_GLIBC,
    ALLOCATOR_JEMALLOC,
    ALLOCATOR_TCMALLOC,
    ALLOCATOR_MIMALLOC,
    ALLOCATOR_SANITIZER,
    ALLOCATOR_UNKNOWN,
};

struct allocator {
    enum allocator_kind kind;
    const char *name; // such as "jemalloc"; an unknown one has its file's
    const struct loaded_module *module;
    bool has_own_module; // whose data is all the allocator's
};

// Its module is NULL if the process does not use glibc as a shared library.
struct allocator allocator_find(const struct image *image, const loaded_modules *modules);

// Adds a notice for each other allocator, or runtime with a heap of its own. Their blocks are not
// seen, and their free memory is taken for roots.
void note_other_heaps(const struct image *image, const loaded_modules *modules,
                      const struct allocator *allocator, bool python_uses_malloc,
                      struct heap *heap);

// Whether a module of the host asks how large a block really is, and so may use more than it asked
// for.
bool uses_usable_sizes(const struct image *image, const loaded_modules *modules);

#endif
