#include "report/heap/glibc_walk.h"

#include "report/base/text.h"

enum { MAX_WINDOW_BYTES = 256 << 10, NEAR_BYTES = 2 * PAGE_BYTES };

bool refuse(struct walk *walk, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!walk->refusal) walk->refusal = text_vformat(format, arguments);
    va_end(arguments);
    return false;
}

bool refuse_corrupt(struct walk *walk, const char *what, uint64_t address, const char *fault) {
    return refuse(walk, "the heap is corrupt%s: %s at " ADDRESS " %s",
                  walk->is_in_malloc ? ", or malloc was in the middle of changing it" : "", what,
                  address, fault);
}

const void *peek_further(struct walk *walk, uint64_t address, size_t count) {
    struct window *window = &walk->window;
    if (address >> 63) return NULL;
    if (!window->bytes) window->bytes = zeroed(MAX_WINDOW_BYTES, 1);
    bool is_onward = address - window->start < window->filled_bytes + NEAR_BYTES;
    if (!is_onward || !window->wanted_bytes)
        window->wanted_bytes = PAGE_BYTES;
    else if (window->wanted_bytes < MAX_WINDOW_BYTES)
        window->wanted_bytes *= 2;
    size_t offset = address % PAGE_BYTES;
    if (offset + count > window->wanted_bytes) window->wanted_bytes *= 2;
    window->start = address - offset;
    window->filled_bytes =
        image_read(walk->image, window->start, window->bytes, window->wanted_bytes);
    return offset + count <= window->filled_bytes ? window->bytes + offset : NULL;
}

void own(struct walk *walk, uint64_t start, uint64_t end) {
    PUSH(walk->heap->owned, (struct address_range){start, end});
}

bool is_anonymous_region(const struct region *region) {
    const char *path = region->path;
    return !region->is_shared &&
           (!path || starts_with(path, "[heap") || starts_with(path, "[anon:") ||
            starts_with(path, "/anon_hugepage"));
}
