// Finds main_arena and mp_, which no dynamic symbol names, by their shapes in glibc's data.
#include "report/heap/glibc_walk.h"

enum { MAX_ARENAS = 1 << 16 };

// The end of malloc_par. Its start differs between versions.
struct parameter_fields {
    uint32_t counts[6]; // n_mmaps is the second from 2.35 on, and before that the third
    uint64_t mmapped_mem;
    uint64_t max_mmapped_mem;
    uint64_t sbrk_base;
    uint64_t tcache_bins;
    uint64_t tcache_max_bytes;
    uint64_t tcache_count;
};

// The last bin is never used, so it links to itself once malloc has started.
static bool has_shape_of_arena(const struct arena_fields *fields, uint64_t address) {
    uint64_t last_bin = address + (BINS - 1) * sizeof(struct bin_links);
    struct bin_links last = fields->bins[BINS - 1];
    if (fields->top) return last.forward == last_bin && last.back == last_bin;
    return !last.forward && !last.back && fields->attached_threads == 1 && !fields->system_mem;
}

// Where the ring of arenas comes back to the one whose `top` is at the address; or zero. Every
// other arena follows the header of a heap, which points to it.
static uint64_t close_ring(const struct walk *walk, uint64_t top_address, uint64_t next) {
    static const uint64_t offsets[] = {TOP_AFTER_FAST_BINS, TOP_AFTER_FLAGS};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        uint64_t arena = next, owner;
        for (int steps = 0; steps < MAX_ARENAS; steps++) {
            if (arena == top_address - offsets[i]) return arena;
            if (!image_read_word(walk->image, arena - arena % PAGE_BYTES, &owner) ||
                owner != arena ||
                !image_read_word(walk->image,
                                 arena + offsets[i] + offsetof(struct arena_fields, next), &arena))
                break;
        }
    }
    return 0;
}

static uint64_t find_main_arena(struct walk *walk) {
    for (size_t i = 0; i < walk->libc->writable.count; i++) {
        struct address_range data = walk->libc->writable.items[i];
        for (uint64_t at = align_up(data.start, 8); at < data.end; at += 8) {
            const struct arena_fields *fields = peek(walk, at, sizeof *fields);
            if (!fields) break;
            uint64_t arena =
                has_shape_of_arena(fields, at) ? close_ring(walk, at, fields->next) : 0;
            walk->top_offset = at - arena;
            if (arena) return arena;
        }
    }
    return 0;
}

static bool has_shape_of_parameters(const struct walk *walk, const struct parameter_fields *fields,
                                    bool is_tuned) {
    uint64_t bins = fields->tcache_bins, most_bytes = fields->tcache_max_bytes;
    if (bins < 1 || bins > 64 || most_bytes > 8 << 20 || most_bytes + 16 < bins * 16) return false;
    if ((bins < 64 || !is_tuned) && most_bytes > bins * 16 + 32) return false;
    if ((bins < 64 && !is_tuned) || fields->tcache_count > UINT16_MAX) return false;
    if (fields->max_mmapped_mem % HEADER_BYTES || fields->mmapped_mem % HEADER_BYTES) return false;
    if (!walk->arenas.items[0].system_bytes) return !fields->sbrk_base;
    const struct region *region = image_region_at(walk->image, fields->sbrk_base);
    return region && is_anonymous_region(region);
}

// Returns how many places could be mp_, and keeps the last.
static size_t find_parameters(struct walk *walk, bool is_tuned) {
    size_t found = 0;
    for (size_t i = 0; i < walk->libc->writable.count; i++) {
        struct address_range data = walk->libc->writable.items[i];
        for (uint64_t at = align_up(data.start, 8); at < data.end; at += 8) {
            const struct parameter_fields *fields = peek(walk, at, sizeof *fields);
            if (!fields) break;
            if (!has_shape_of_parameters(walk, fields, is_tuned)) continue;
            // In the older layout the second is the upper half of arena_max, and so zero.
            bool is_newer =
                walk->version ? walk->version >= 35 : fields->counts[1] || !fields->mmapped_mem;
            walk->parameters = (struct parameters){
                .address = at,
                .sbrk_base = fields->sbrk_base,
                .mapped_count = fields->counts[is_newer ? 1 : 2],
                .mapped_bytes = fields->mmapped_mem,
                .tcache_count = fields->tcache_count,
            };
            found++;
        }
    }
    return found;
}

static bool add_sbrk_span(struct walk *walk) {
    const struct arena *arena = &walk->arenas.items[0];
    uint64_t base = walk->parameters.sbrk_base;
    if (!arena->system_bytes || !arena->is_contiguous) return true;
    if (arena->top < base || arena->top - base >= arena->system_bytes || arena->system_bytes >> 56)
        return refuse_corrupt(walk, "the arena", arena->address, "has its top outside its memory");
    PUSH(walk->spans, (struct span){.range = {base, base + arena->system_bytes},
                                    .first_chunk = align_up(base, HEADER_BYTES),
                                    .top = arena->top,
                                    .kind = SPAN_MAIN});
    return true;
}

bool find_state(struct walk *walk) {
    uint64_t main_arena = find_main_arena(walk);
    if (!main_arena)
        return refuse(walk, "glibc's main arena was not found: the program has another malloc, or "
                            "the list of arenas is corrupt");
    if (!read_arenas(walk, main_arena)) return false;
    if (!walk->arenas.items[0].top) return true; // malloc was never called
    size_t found = find_parameters(walk, false);
    if (!found) found = find_parameters(walk, true);
    if (found != 1)
        return refuse(
            walk, "the heap is not understood: malloc's parameters were %s the arena at " ADDRESS,
            found ? "found more than once near" : "not found near", main_arena);
    // Its thresholds come first, and in a program at a fixed address they can look like pointers.
    uint64_t address = walk->parameters.address;
    own(walk, address - (walk->version >= 35 ? 56 : 32), address + sizeof(struct parameter_fields));
    return add_sbrk_span(walk);
}
