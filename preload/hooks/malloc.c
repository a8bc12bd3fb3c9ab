// The C library's allocation functions. Each hook is a subtraction or a load, a branch and a tail
// call. All else is in its slow twin.
#include "preload/hooks/prepare.h"
#include "preload/runtime/clear.h"
#include "preload/runtime/track.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

// C23's, which older headers lack.
void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t alignment, size_t bytes);

HS_COLD static void *refuse(void) {
    errno = ENOMEM;
    return NULL;
}

static inline void *track_uninitialized(const struct hs_call *call, void *block) {
    return hs_track(call, hs_may_clear() ? hs_clear_usable(block, call->bytes) : block);
}

__attribute__((noinline)) static void *slow_malloc(size_t bytes) {
    struct hs_call call = HS_CALL(bytes, bytes);
    if (!hs_next_ready()) return refuse();
    return track_uninitialized(&call, hs_next.malloc(bytes));
}

HS_EXPORT void *malloc(size_t bytes) {
    return hs_overflows(bytes) ? slow_malloc(bytes) : hs_next.malloc(bytes);
}

__attribute__((noinline)) static void slow_free(void *block) {
    if (hs_track_free(block)) hs_next.free(block);
}

static inline void release(void *block) {
    if (hs_filter_may_hold(block))
        slow_free(block);
    else
        hs_next.free(block);
}

// The filter is in .bss, so its routes are empty until our constructor has run. Until then these
// stand in, and what passes for their cells is whatever follows them. That is harmless, since
// every route is the same, and readable, since .data is followed by .bss with the filter in it.
__attribute__((section(".data"))) static void (*first_routes[UINT8_MAX + 1])(void *) = {
    [0 ... UINT8_MAX] = release};
static const struct hs_filter *active_filter = (const struct hs_filter *)first_routes;

HS_CONSTRUCTOR void hs_malloc_prepare(void) {
    hs_next_ready();
    hs_filter.routes[0] = hs_next.free;
    for (size_t cell = 1; cell <= UINT8_MAX; cell++)
        hs_filter.routes[cell] = cell - HS_CELL_ONE < HS_CELL_TAGS ? release : slow_free;
    HS_STORE(active_filter, &hs_filter, RELEASE); // pairs with free
}

// The jump through the table is both the branch and the tail call.
HS_EXPORT void free(void *block) {
    const struct hs_filter *filter = HS_LOAD(active_filter, ACQUIRE);
    filter->routes[filter->cells[hs_filter_index((uintptr_t)block)]](block);
}

// The size is only a hint, and the next free_sized may not belong to the next malloc.
HS_EXPORT void free_sized(void *block, size_t bytes) {
    (void)bytes;
    release(block);
}

HS_EXPORT void free_aligned_sized(void *block, size_t alignment, size_t bytes) {
    (void)alignment, (void)bytes;
    release(block);
}

__attribute__((noinline)) static void *slow_calloc(size_t count, size_t size) {
    struct hs_call call = HS_CALL(count * size, count * size);
    if (!hs_next_ready()) return refuse();
    return hs_track(&call, hs_next.calloc(count, size));
}

HS_COLD static void *impossible_calloc(size_t count, size_t size) {
    return hs_next_ready() ? hs_next.calloc(count, size) : refuse();
}

HS_EXPORT void *calloc(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) return impossible_calloc(count, size);
    return hs_overflows(bytes) ? slow_calloc(count, size) : hs_next.calloc(count, size);
}

// A realloc counts as a free and an allocation of the whole new size.
__attribute__((noinline)) static void *slow_realloc(void *block, size_t bytes) {
    struct hs_call call = HS_CALL(bytes, bytes);
    if (!hs_next_ready()) return refuse();
    if (!block && !hs_may_clear()) return hs_track(&call, hs_next.realloc_null(bytes));
    struct hs_resize resize = hs_track_resizing(block);
    void *moved =
        hs_may_clear() ? hs_realloc_and_clear(block, bytes) : hs_next.realloc(block, bytes);
    // For zero bytes some allocators return NULL and some a block, but all free the old one.
    hs_track_resized(resize, block, moved || !bytes);
    return hs_track(&call, moved);
}

static inline void *resize(void *block, size_t bytes) {
    if (hs_overflows(bytes)) return slow_realloc(block, bytes);
    if (!block) return hs_next.realloc_null(bytes);
    if (hs_filter_may_hold(block)) return slow_realloc(block, bytes);
    return hs_next.realloc(block, bytes);
}

HS_EXPORT void *realloc(void *block, size_t bytes) {
    return resize(block, bytes);
}

// Not forwarded: glibc's would call realloc, and be counted again.
HS_EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? refuse() : resize(block, bytes);
}

__attribute__((noinline)) static int slow_posix_memalign(void **block, size_t alignment,
                                                         size_t bytes) {
    struct hs_call call = HS_CALL(bytes, bytes);
    if (!hs_next_ready()) return ENOMEM;
    int error = hs_next.posix_memalign(block, alignment, bytes);
    if (!error) track_uninitialized(&call, *block);
    return error;
}

HS_EXPORT int posix_memalign(void **block, size_t alignment, size_t bytes) {
    if (hs_overflows(bytes)) return slow_posix_memalign(block, alignment, bytes);
    return hs_next.posix_memalign(block, alignment, bytes);
}

// Defines a hook and its twin, for a function with a parameter `bytes` that returns a block.
#define ALLOCATING_HOOK(name, parameters, arguments)                                            \
    __attribute__((noinline)) static void *slow_##name parameters {                             \
        struct hs_call call = HS_CALL(bytes, bytes);                                            \
        return hs_next_ready() ? track_uninitialized(&call, hs_next.name arguments) : refuse(); \
    }                                                                                           \
    HS_EXPORT void *name parameters {                                                           \
        return hs_overflows(bytes) ? slow_##name arguments : hs_next.name arguments;            \
    }

ALLOCATING_HOOK(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
ALLOCATING_HOOK(memalign, (size_t alignment, size_t bytes), (alignment, bytes))
ALLOCATING_HOOK(valloc, (size_t bytes), (bytes))
ALLOCATING_HOOK(pvalloc, (size_t bytes), (bytes))
