// jemalloc's own allocation functions, which libheapsieve.so lacks: a host that finds these
// names takes jemalloc to be present.
//
// The children of a host inherit the library, and may have no jemalloc. There the names are
// withdrawn or, if the child is bound to them already, served by the next allocator.
#include "preload/hooks/blind_spots.h"
#include "preload/hooks/prepare.h"
#include "preload/runtime/clear.h"
#include "preload/runtime/track.h"
#include "unwind/elf/symbols.h"

#include <dlfcn.h>
#include <malloc.h>

typedef void *allocate_function(size_t bytes, int flags);
typedef void *move_function(void *block, size_t bytes, int flags);
typedef size_t stretch_function(void *block, size_t bytes, size_t extra_bytes, int flags);
typedef void free_function(void *block, int flags);
typedef void sized_free_function(void *block, size_t bytes, int flags);

HS_EXPORT allocate_function mallocx;
HS_EXPORT move_function rallocx;
HS_EXPORT stretch_function xallocx;
HS_EXPORT free_function dallocx;
HS_EXPORT sized_free_function sdallocx;

static allocate_function plain_mallocx;
static move_function plain_rallocx;
static stretch_function plain_xallocx;
static free_function plain_dallocx;
static sized_free_function plain_sdallocx;

// Always callable: each plain function first looks for jemalloc's, and gives way to it.
static struct {
    allocate_function *mallocx;
    move_function *rallocx;
    stretch_function *xallocx;
    free_function *dallocx;
    sized_free_function *sdallocx;
    bool ready;
} next = {plain_mallocx, plain_rallocx, plain_xallocx, plain_dallocx, plain_sdallocx, false};

#define RESOLVE(name)                                                              \
    do {                                                                           \
        void *address = hs_look_up(RTLD_NEXT, #name);                              \
        if (address) HS_STORE(next.name, (__typeof__(next.name))address, RELAXED); \
    } while (0)

// Threads that race here store the same values.
static void resolve(void) {
    if (HS_LOAD(next.ready, ACQUIRE)) return;
    hs_next_ready();
    RESOLVE(mallocx);
    RESOLVE(rallocx);
    RESOLVE(xallocx);
    RESOLVE(dallocx);
    RESOLVE(sdallocx);
    HS_STORE(next.ready, true, RELEASE);
}

#define HAS_NEXT(name) (resolve(), next.name != plain_##name)

HS_CONSTRUCTOR void hs_jemalloc_prepare(void) {
    if (!HAS_NEXT(mallocx) && !HAS_NEXT(sdallocx) && !HS_ATTACHES)
        hs_symbols_withdraw(hs_is_jemalloc_function);
}

enum { LOG_ALIGNMENT_BITS = 0x3f, ZERO_BIT = 0x40 };

static void *plain_mallocx(size_t bytes, int flags) {
    if (HAS_NEXT(mallocx)) return next.mallocx(bytes, flags);
    size_t alignment = (size_t)1 << (flags & LOG_ALIGNMENT_BITS);
    void *block;
    if (hs_next.posix_memalign(&block, alignment < sizeof block ? sizeof block : alignment, bytes))
        return NULL;
    return flags & ZERO_BIT ? memset(block, 0, malloc_usable_size(block)) : block;
}

static void *plain_rallocx(void *block, size_t bytes, int flags) {
    if (HAS_NEXT(rallocx)) return next.rallocx(block, bytes, flags);
    void *moved = plain_mallocx(bytes, flags);
    if (!moved) return NULL;
    size_t old_bytes = malloc_usable_size(block);
    memcpy(moved, block, HS_MIN(bytes, old_bytes));
    hs_next.free(block);
    return moved;
}

static size_t plain_xallocx(void *block, size_t bytes, size_t extra_bytes, int flags) {
    return HAS_NEXT(xallocx) ? next.xallocx(block, bytes, extra_bytes, flags)
                             : malloc_usable_size(block);
}

static void plain_dallocx(void *block, int flags) {
    if (HAS_NEXT(dallocx))
        next.dallocx(block, flags);
    else
        hs_next.free(block);
}

static void plain_sdallocx(void *block, size_t bytes, int flags) {
    if (HAS_NEXT(sdallocx))
        next.sdallocx(block, bytes, flags);
    else
        hs_next.free(block);
}

__attribute__((noinline)) static void *slow_mallocx(size_t bytes, int flags) {
    struct hs_call call = HS_CALL(bytes, bytes);
    return hs_track_uninitialized(&call, next.mallocx(bytes, flags));
}

void *mallocx(size_t bytes, int flags) {
    return hs_overflows(bytes) ? slow_mallocx(bytes, flags) : next.mallocx(bytes, flags);
}

__attribute__((noinline)) static void *slow_rallocx(void *block, size_t bytes, int flags) {
    struct hs_call call = HS_CALL(bytes, bytes);
    struct hs_resize resize = hs_track_resizing(block);
    void *moved = next.rallocx(block, bytes, flags);
    hs_track_resized(resize, block, moved);
    return hs_track(&call, moved);
}

void *rallocx(void *block, size_t bytes, int flags) {
    if (hs_overflows(bytes) || hs_filter_may_hold(block)) return slow_rallocx(block, bytes, flags);
    return next.rallocx(block, bytes, flags);
}

// Failure is common here, so the bytes are counted after the call. A success counts as a realloc
// to as much of the request as was granted.
size_t xallocx(void *block, size_t bytes, size_t extra_bytes, int flags) {
    struct hs_resize resize = hs_track_resizing(block);
    size_t real_bytes = next.xallocx(block, bytes, extra_bytes, flags);
    hs_track_resized(resize, block, real_bytes >= bytes);
    if (real_bytes < bytes) return real_bytes;
    size_t granted_bytes = real_bytes - bytes < extra_bytes ? real_bytes : bytes + extra_bytes;
    if (hs_overflows(granted_bytes)) {
        struct hs_call call = HS_CALL(granted_bytes, granted_bytes);
        hs_track(&call, block);
    }
    return real_bytes;
}

__attribute__((noinline)) static void slow_dallocx(void *block, int flags) {
    hs_track_free(block);
    next.dallocx(block, flags);
}

void dallocx(void *block, int flags) {
    if (hs_filter_may_hold(block))
        slow_dallocx(block, flags);
    else
        next.dallocx(block, flags);
}

__attribute__((noinline)) static void slow_sdallocx(void *block, size_t bytes, int flags) {
    hs_track_free(block);
    next.sdallocx(block, bytes, flags);
}

void sdallocx(void *block, size_t bytes, int flags) {
    if (hs_filter_may_hold(block))
        slow_sdallocx(block, bytes, flags);
    else
        next.sdallocx(block, bytes, flags);
}
