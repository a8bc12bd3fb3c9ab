#include "report/scan/graph/arrays.h"

#include "report/base/memory.h"

#include <sys/mman.h>

// The header holds the mapping's size. Small arrays would waste much of a huge page.
enum { HEADER_BYTES = 64, MIN_HUGE_BYTES = 1 << 20, HUGE_PAGE_BYTES = 2 << 20 };

static size_t mapping_bytes(size_t count, size_t item_bytes) {
    size_t bytes = HEADER_BYTES + count * item_bytes;
    return bytes < MIN_HUGE_BYTES ? bytes
                                  : (bytes + HUGE_PAGE_BYTES - 1) & -(size_t)HUGE_PAGE_BYTES;
}

static size_t *header_of(void *items) {
    return (size_t *)((char *)items - HEADER_BYTES);
}

static void *items_of(void *mapping, size_t bytes) {
    size_t *header = allocated(mapping == MAP_FAILED ? NULL : mapping);
    if (bytes >= MIN_HUGE_BYTES) madvise(header, bytes, MADV_HUGEPAGE);
    *header = bytes;
    return (char *)header + HEADER_BYTES;
}

void *array_new(size_t count, size_t item_bytes) {
    size_t bytes = mapping_bytes(count, item_bytes);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return items_of(mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0), bytes);
}

void *array_resize(void *items, size_t count, size_t item_bytes) {
    size_t bytes = mapping_bytes(count, item_bytes), *header = header_of(items);
    return items_of(mremap(header, *header, bytes, MREMAP_MAYMOVE), bytes);
}

void array_free(void *items) {
    if (items) munmap(header_of(items), *header_of(items));
}
