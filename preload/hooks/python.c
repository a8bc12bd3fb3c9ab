#include "preload/hooks/python.h"

#include "preload/runtime/process.h"
#include "preload/runtime/track.h"

enum {
    PYMALLOC_MOST_BYTES = 512,
    DEBUG_MOST_BYTES = 32, // that Python's debug hooks add to a block
};

static struct hs_python_allocator next[HS_PYTHON_DOMAINS], pools[HS_PYTHON_DOMAINS];
static size_t most_bytes; // of a block in the pools

static void *key_of(const void *block) {
    return block ? (void *)((uintptr_t)block | HS_POOL_BIT | HS_PYTHON_BIT) : NULL;
}

// The pools pass an empty block on, or make it one of a byte.
static void *track(const struct hs_call *call, void *block) {
    hs_track(call, call->bytes ? key_of(block) : NULL);
    return block;
}

__attribute__((noinline)) static void *slow_malloc(const struct hs_python_allocator *to,
                                                   size_t bytes) {
    struct hs_call call = HS_CALL(bytes, bytes);
    return track(&call, to->malloc(NULL, bytes));
}

__attribute__((noinline)) static void *slow_calloc(const struct hs_python_allocator *to,
                                                   size_t count, size_t size) {
    struct hs_call call = HS_CALL(count * size, count * size);
    return track(&call, to->calloc(NULL, count, size));
}

__attribute__((noinline)) static void slow_free(const struct hs_python_allocator *to, void *block) {
    if (hs_filter_may_hold(block)) hs_track_free(key_of(block));
    to->free(NULL, block);
}

// pymalloc leaves a block with malloc however far it shrinks, and malloc.c has then counted it.
// What pymalloc allocates for itself is larger.
static bool malloc_counted_since(uint64_t top) {
    return hs_buffer_top(&hs_self.buffer) - top - 1 < PYMALLOC_MOST_BYTES + DEBUG_MOST_BYTES &&
           most_bytes == PYMALLOC_MOST_BYTES;
}

__attribute__((noinline)) static void *slow_realloc(const struct hs_python_allocator *to,
                                                    void *block, size_t bytes) {
    struct hs_call call = HS_CALL(0, bytes);
    struct hs_resize resize = hs_track_resizing(key_of(block));
    void *moved = to->realloc(NULL, block, bytes);
    hs_track_resized(resize, key_of(block), moved);
    if (bytes > most_bytes || malloc_counted_since(call.top)) call.bytes = 0;
    return track(&call, moved);
}

static inline bool counts_and_overflows(size_t bytes) {
    return HS_LIKELY(bytes <= most_bytes) && hs_overflows(bytes);
}

// The usual resize, which can be counted only afterwards.
__attribute__((noinline)) static void *small_realloc(const struct hs_python_allocator *to,
                                                     void *block, size_t bytes) {
    uint64_t top = hs_buffer_top(&hs_self.buffer);
    void *moved = to->realloc(NULL, block, bytes);
    if (malloc_counted_since(top) || !hs_overflows(bytes)) return moved;
    struct hs_call call = HS_CALL(bytes, bytes);
    return track(&call, moved);
}

// Python has checked that calloc's product fits.
#define HOOKS(domain, name)                                                                    \
    static void *name##_malloc(void *context, size_t bytes) {                                  \
        return counts_and_overflows(bytes) ? slow_malloc(&next[domain], bytes)                 \
                                           : next[domain].malloc(context, bytes);              \
    }                                                                                          \
    static void *name##_calloc(void *context, size_t count, size_t size) {                     \
        return counts_and_overflows(count * size) ? slow_calloc(&next[domain], count, size)    \
                                                  : next[domain].calloc(context, count, size); \
    }                                                                                          \
    static void *name##_realloc(void *context, void *block, size_t bytes) {                    \
        if (!block) return name##_malloc(context, bytes);                                      \
        if (hs_filter_may_hold(block)) return slow_realloc(&next[domain], block, bytes);       \
        return bytes <= most_bytes ? small_realloc(&next[domain], block, bytes)                \
                                   : next[domain].realloc(context, block, bytes);              \
    }                                                                                          \
    static void name##_free(void *context, void *block) {                                      \
        if (HS_UNLIKELY(hs_filter.cells[hs_filter_index((uintptr_t)block)]))                   \
            slow_free(&next[domain], block);                                                   \
        else                                                                                   \
            next[domain].free(context, block);                                                 \
    }

HOOKS(HS_PYTHON_BUFFERS, buffer)
HOOKS(HS_PYTHON_OBJECTS, object)

const struct hs_python_allocator hs_python_hooks[HS_PYTHON_DOMAINS] = {
    {NULL, buffer_malloc, buffer_calloc, buffer_realloc, buffer_free},
    {NULL, object_malloc, object_calloc, object_realloc, object_free},
};

// While mappings are recorded these come between, to keep the pools' own out of the records.
#define FLAGGED(call)                  \
    hs_self.is_in_python_pool = true;  \
    void *result = (call);             \
    hs_self.is_in_python_pool = false; \
    return result

#define FLAGGING(domain, name)                                                   \
    static void *name##_flag_malloc(void *context, size_t bytes) {               \
        FLAGGED(pools[domain].malloc(context, bytes));                           \
    }                                                                            \
    static void *name##_flag_calloc(void *context, size_t count, size_t size) {  \
        FLAGGED(pools[domain].calloc(context, count, size));                     \
    }                                                                            \
    static void *name##_flag_realloc(void *context, void *block, size_t bytes) { \
        FLAGGED(pools[domain].realloc(context, block, bytes));                   \
    }

FLAGGING(HS_PYTHON_BUFFERS, buffer)
FLAGGING(HS_PYTHON_OBJECTS, object)

// Only mimalloc has a function for each domain, and it serves every size.
void hs_python_forward_to(const struct hs_python_allocator to[HS_PYTHON_DOMAINS]) {
    const struct hs_python_allocator flagging[HS_PYTHON_DOMAINS] = {
        {NULL, buffer_flag_malloc, buffer_flag_calloc, buffer_flag_realloc, to[0].free},
        {NULL, object_flag_malloc, object_flag_calloc, object_flag_realloc, to[1].free},
    };
    HS_STORE(most_bytes, to[0].malloc == to[1].malloc ? PYMALLOC_MOST_BYTES : SIZE_MAX, RELAXED);
    for (size_t i = 0; i < HS_PYTHON_DOMAINS; i++) {
        const struct hs_python_allocator *first = hs_process.settings.mmap ? &flagging[i] : &to[i];
        pools[i] = to[i];
        HS_STORE(next[i].malloc, first->malloc, RELEASE);
        HS_STORE(next[i].calloc, first->calloc, RELEASE);
        HS_STORE(next[i].realloc, first->realloc, RELEASE);
        HS_STORE(next[i].free, first->free, RELEASE);
    }
}
