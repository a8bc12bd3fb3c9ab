#include "preload/runtime/next.h"

#include "unwind/elf/modules.h"
#include "unwind/elf/symbols.h"

#include <dlfcn.h>

static void free_before_resolving(void *block) {
    if (block && hs_next_ready()) hs_next.free(block);
}

static void *realloc_null(size_t bytes) {
    return hs_next.realloc(NULL, bytes);
}

struct hs_next hs_next = {.free = free_before_resolving, .realloc_null = realloc_null};

// Threads that race here store the same values.
HS_COLD bool hs_next_resolve(void) {
    if (hs_self.is_resolving) return false;
    uint64_t signals = hs_block_signals(); // a handler that allocated or jumped would be refused
    hs_self.is_resolving = true;
    HS_RESOLVE(hs_next, malloc);
    HS_RESOLVE(hs_next, calloc);
    HS_RESOLVE(hs_next, realloc);
    HS_RESOLVE(hs_next, free);
    HS_RESOLVE(hs_next, posix_memalign);
    HS_RESOLVE(hs_next, aligned_alloc);
    HS_RESOLVE(hs_next, memalign);
    HS_RESOLVE(hs_next, valloc);
    HS_RESOLVE(hs_next, pvalloc);
    HS_STORE(hs_next.ready, true, RELEASE);
    if (!HS_ATTACHES) hs_find_dlerror();
    hs_self.is_resolving = false;
    hs_restore_signals(signals);
    return true;
}

// glibc's realloc and jemalloc's take longer to find that the block is NULL than our hook takes in
// all. An unknown allocator's malloc might call realloc, and so come back to us for ever. These two
// names are exported by glibc, jemalloc, tcmalloc and mimalloc.
void hs_next_shorten(void) {
    struct hs_image image;
    if (hs_image_at((uintptr_t)hs_next.malloc, &image) &&
        hs_image_segment_at(&image, (uintptr_t)hs_next.realloc) &&
        (hs_symbols_defined(image.map, "__libc_malloc") ||
         hs_symbols_defined(image.map, "mallocx")))
        HS_STORE(hs_next.realloc_null, hs_next.malloc, RELAXED);
}
