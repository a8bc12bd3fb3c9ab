// What the parts of a walk of glibc's heap share. A walk finds malloc's state, then the spans of
// memory that hold chunks, then the chunks in them, and last takes out those that wait in a cache.
// A function that returns false has refused the heap, unless it says otherwise.
#ifndef HEAPSIEVE_REPORT_HEAP_GLIBC_WALK_H
#define HEAPSIEVE_REPORT_HEAP_GLIBC_WALK_H

#include "report/heap/heap.h"

#include <inttypes.h>

#define ADDRESS "0x%" PRIx64

enum { OLDEST_VERSION = 27, NEWEST_VERSION = 44 };
enum { PAGE_BYTES = 4096, HEADER_BYTES = 16, MIN_CHUNK_BYTES = 32, FAST_BINS = 10, BINS = 127 };
enum { PREV_INUSE = 1, IS_MMAPPED = 2, NON_MAIN_ARENA = 4, SIZE_FLAGS = 7 };

enum { TOP_AFTER_FAST_BINS = 96, TOP_AFTER_FLAGS = 8 };

struct chunk_header {
    uint64_t prev_size;
    uint64_t size; // with the flags
};

struct bin_links {
    uint64_t forward;
    uint64_t back;
};

// The part of malloc_state, from `top` on, that all versions share.
struct arena_fields {
    uint64_t top;
    uint64_t last_remainder;
    struct bin_links bins[BINS];
    uint32_t binmap[4];
    uint64_t next;
    uint64_t next_free;
    uint64_t attached_threads;
    uint64_t system_mem;
    uint64_t max_system_mem;
};

struct arena {
    uint64_t address;
    uint64_t top;
    uint64_t system_bytes;
    uint64_t first_chunk; // of its first heap; zero for the main arena
    uint64_t fast_bins[FAST_BINS];
    bool is_contiguous;
};

// What mp_ says.
struct parameters {
    uint64_t address;
    uint64_t sbrk_base;
    uint64_t mapped_count;
    uint64_t mapped_bytes;
    uint64_t tcache_count;
};

enum span_kind {
    SPAN_MAIN,   // of the main arena: it ends with the top chunk or with fenceposts
    SPAN_HEAP,   // one heap of another arena
    SPAN_MAPPED, // one mapped chunk
};

struct span {
    struct address_range range;
    uint64_t first_chunk;
    uint64_t top;          // its arena's, which may be in another span
    uint64_t usable_bytes; // of a mapped chunk
    enum span_kind kind;
};

// The pages that were read last. It grows while reads go forward, and shrinks when they leap.
struct window {
    uint64_t start;
    size_t filled_bytes;
    size_t wanted_bytes;
    unsigned char *bytes;
};

struct walk {
    const struct image *image;
    const struct loaded_module *libc;
    struct heap *heap;
    unsigned version; // 36 for 2.36; zero if a core lacks glibc's code
    struct window window;
    uint64_t top_offset;         // in malloc_state
    VECTOR(struct arena) arenas; // the main one first
    bool is_in_malloc;           // an arena is locked, or a tcache is half changed
    struct parameters parameters;
    VECTOR(struct span) spans;
    uint64_t link_balance; // see weigh_links
    bool follows_links;    // check each link of the bins at its other end, which is slow
    enum { LINKS_UNKNOWN, LINKS_PLAIN, LINKS_MANGLED } cache_links;
    char *refusal;
};

static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t chunk_bytes(struct chunk_header header) {
    return header.size & ~(uint64_t)SIZE_FLAGS;
}

// 2.43 dropped the fast bins, and changed mapped chunks too.
static inline bool has_fast_bins(const struct walk *walk) {
    return walk->top_offset == TOP_AFTER_FAST_BINS;
}

// glibc_walk.c

// Each keeps the first reason, which must hold none of the heap's contents, and returns false.
bool refuse(struct walk *walk, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool refuse_corrupt(struct walk *walk, const char *what, uint64_t address, const char *fault);

// At most a page of the image, which lasts until the next call; or NULL.
const void *peek_further(struct walk *walk, uint64_t address, size_t count);
static inline const void *peek(struct walk *walk, uint64_t address, size_t count) {
    uint64_t offset = address - walk->window.start;
    if (offset < walk->window.filled_bytes && count <= walk->window.filled_bytes - offset)
        return walk->window.bytes + offset;
    return peek_further(walk, address, count);
}

// Copies what peek gives. It refuses nothing.
static inline bool fetch(struct walk *walk, uint64_t address, void *bytes, size_t count) {
    const void *found = peek(walk, address, count);
    if (found) __builtin_memcpy(bytes, found, count);
    return found;
}

void own(struct walk *walk, uint64_t start, uint64_t end);

// Whether malloc could have mapped it.
bool is_anonymous_region(const struct region *region);

// glibc_state.c: finds main_arena, which it makes the only arena, and mp_.
bool find_state(struct walk *walk);

// glibc_arenas.c: reads the arenas, and adds the spans that they record.
bool read_arenas(struct walk *walk, uint64_t main_arena);

// glibc_mapped.c: adds the spans that nothing records, and sorts all by address.
bool find_mapped_spans(struct walk *walk);

// glibc_chunks.c

// Adds the chunks that look used to the heap's blocks, and the spans to what it owns.
bool walk_spans(struct walk *walk);

// Enters the links of a bin or a free chunk in the balance, which is zero if every link in the
// heap is answered by one that leads back.
bool weigh_links(struct walk *walk, uint64_t chunk, struct bin_links links);

// Whether chunks of the main arena run from `start` to fenceposts or to the end of the top chunk.
// If so, `*end` is where they end; if not, it is where a long run of them broke off, or `start`.
// It refuses nothing.
bool probe_main_span(struct walk *walk, uint64_t start, uint64_t *end);

// glibc_caches.c: takes the fast bins' chunks, the tcaches and their chunks out of the heap's
// blocks.
bool remove_cached(struct walk *walk);

#endif
