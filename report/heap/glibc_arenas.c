// Reads the ring of arenas, and the chain of heaps of each but the main one.
#include "report/heap/glibc_walk.h"

enum { NONCONTIGUOUS = 2, MAX_HEAPS = 1 << 20 };

// Heaps are aligned to 64 MiB, or to four huge pages.
#define MIN_HEAP_ALIGNMENT (UINT64_C(1) << 20)
#define MAX_HEAP_BYTES (UINT64_C(1) << 32)

struct arena_start {
    uint32_t mutex;
    uint32_t flags;
    uint64_t have_fastchunks; // these two went in 2.43
    uint64_t fast_bins[FAST_BINS];
};

struct heap_info {
    uint64_t arena;
    uint64_t previous;
    uint64_t size;
    uint64_t mprotect_size;
};

static bool read_heap(struct walk *walk, uint64_t address, const struct arena *arena,
                      struct heap_info *info) {
    return address % MIN_HEAP_ALIGNMENT == 0 && fetch(walk, address, info, sizeof *info) &&
           info->arena == arena->address && info->size && info->size % PAGE_BYTES == 0 &&
           info->size <= info->mprotect_size && info->mprotect_size <= MAX_HEAP_BYTES;
}

static uint64_t heap_of_top(struct walk *walk, const struct arena *arena) {
    for (uint64_t alignment = MAX_HEAP_BYTES; alignment >= MIN_HEAP_ALIGNMENT; alignment /= 2) {
        struct heap_info info;
        uint64_t heap = arena->top & ~(alignment - 1);
        if (read_heap(walk, heap, arena, &info) && arena->top - heap < info.size) return heap;
    }
    return 0;
}

static bool add_heaps(struct walk *walk, const struct arena *arena) {
    uint64_t header_bytes = arena->address % PAGE_BYTES, total_bytes = 0;
    uint64_t heap = heap_of_top(walk, arena);
    if (!heap || header_bytes % HEADER_BYTES)
        return refuse_corrupt(walk, "the arena", arena->address, "has its top outside its heaps");
    while (total_bytes < arena->system_bytes && walk->spans.count < MAX_HEAPS) {
        struct heap_info info;
        if (!read_heap(walk, heap, arena, &info))
            return refuse_corrupt(walk, "the arena", arena->address, "has a broken chain of heaps");
        bool is_first = heap + header_bytes == arena->address;
        PUSH(walk->spans,
             (struct span){.range = {heap, heap + info.size},
                           .first_chunk = is_first ? arena->first_chunk : heap + header_bytes,
                           .top = arena->top,
                           .kind = SPAN_HEAP});
        own(walk, heap, heap + info.mprotect_size);
        total_bytes += info.size;
        if (is_first && !info.previous && total_bytes == arena->system_bytes) return true;
        heap = info.previous;
    }
    return refuse_corrupt(walk, "the arena", arena->address, "has more heaps than it counts");
}

static bool weigh_bins(struct walk *walk, uint64_t address, const struct arena_fields *fields) {
    // A bin poses as a chunk, whose header would lie just before its links.
    for (size_t i = 0; fields->top && i < BINS; i++)
        if (!weigh_links(walk, address + i * sizeof(struct bin_links), fields->bins[i]))
            return false;
    return true;
}

bool read_arenas(struct walk *walk, uint64_t main_arena) {
    uint64_t address = main_arena;
    do { // the ring is known to close
        struct arena_start start;
        struct arena_fields fields;
        uint64_t top_address = address + walk->top_offset, end = top_address + sizeof fields;
        if (!fetch(walk, address, &start, sizeof start) ||
            !fetch(walk, top_address, &fields, sizeof fields))
            return refuse_corrupt(walk, "the arena", address, "cannot be read");
        struct arena arena = {
            .address = address,
            .top = fields.top,
            .system_bytes = fields.system_mem,
            .first_chunk = address == main_arena ? 0 : align_up(end, HEADER_BYTES),
            .is_contiguous = !(start.flags & NONCONTIGUOUS),
        };
        for (size_t i = 0; has_fast_bins(walk) && i < FAST_BINS; i++)
            arena.fast_bins[i] = start.fast_bins[i];
        if (start.mutex) walk->is_in_malloc = true;
        PUSH(walk->arenas, arena);
        if (address == main_arena) {
            own(walk, address, end);
            if (!arena.system_bytes && arena.top && arena.top != top_address)
                return refuse_corrupt(walk, "the arena", address, "has a top but no memory");
        } else if (!add_heaps(walk, &arena)) {
            return false;
        }
        if (!weigh_bins(walk, top_address, &fields)) return false;
        address = fields.next;
    } while (address != main_arena);
    return true;
}
