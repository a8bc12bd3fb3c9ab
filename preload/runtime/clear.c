#include "preload/runtime/clear.h"

#include "sampler/os/pages.h"
#include "sampler/os/syscall.h"
#include "unwind/elf/modules.h"

#include <dlfcn.h>

enum { BATCH_PAGES = 256, LARGE_BYTES = 128 << 10 };

typedef size_t usable_size_function(void *block);
static usable_size_function *usable_size;

// Another allocator's function would misread the blocks.
void hs_clear_prepare(void) {
    if (!hs_may_clear()) return;
    void *address = hs_look_up(RTLD_NEXT, "malloc_usable_size");
    struct hs_image image;
    if (address && hs_image_at((uintptr_t)address, &image) &&
        hs_image_segment_at(&image, (uintptr_t)hs_next.malloc) &&
        hs_image_segment_at(&image, (uintptr_t)hs_next.realloc))
        HS_STORE(usable_size, (usable_size_function *)address, RELAXED);
}

// Only whole, aligned words can be pointers. A page that is all zeros is not written to.
static void clear_words(uintptr_t start, uintptr_t end) {
    for (start = (start + 7) & ~(uintptr_t)7; start + 8 <= end; start += 8)
        if (*(uint64_t *)start) *(uint64_t *)start = 0;
}

// Pages that are not resident are passed over, if the kernel may be asked which those are.
static void clear_resident(uintptr_t start, uintptr_t end) {
    uint8_t residence[BATCH_PAGES];
    for (uintptr_t page = start & -(uintptr_t)HS_PAGE_BYTES; page < end;) {
        size_t bytes = HS_MIN(end - page, (size_t)BATCH_PAGES * HS_PAGE_BYTES);
        bool is_known = !hs_seccomp_is_inherited() && !HS_SYSCALL(mincore, page, bytes, residence);
        for (size_t i = 0; i * HS_PAGE_BYTES < bytes; i++, page += HS_PAGE_BYTES)
            if (!is_known || residence[i] & 1)
                clear_words(HS_MAX(page, start), HS_MIN(page + HS_PAGE_BYTES, end));
    }
}

static void *clear_between(void *block, size_t kept_bytes, size_t bytes) {
    if (!block || bytes <= kept_bytes || hs_process.settings.interval != HS_INTERVAL_EXACT)
        return block;
    if (bytes - kept_bytes < LARGE_BYTES)
        clear_words((uintptr_t)block + kept_bytes, (uintptr_t)block + bytes);
    else
        clear_resident((uintptr_t)block + kept_bytes, (uintptr_t)block + bytes);
    return block;
}

static size_t usable_bytes_or(void *block, size_t bytes) {
    usable_size_function *function = HS_LOAD(usable_size, RELAXED);
    return block && function ? function(block) : bytes;
}

__attribute__((noinline)) void *hs_clear(void *block, size_t bytes) {
    return clear_between(block, 0, bytes);
}

__attribute__((noinline)) void *hs_clear_usable(void *block, size_t bytes) {
    return clear_between(block, 0, usable_bytes_or(block, bytes));
}

// A program may have filled the old block's slack.
__attribute__((noinline)) void *hs_realloc_and_clear(void *block, size_t bytes) {
    size_t kept_bytes = block ? usable_bytes_or(block, SIZE_MAX) : 0;
    void *moved = hs_next.realloc(block, bytes);
    return clear_between(moved, kept_bytes, usable_bytes_or(moved, bytes));
}
