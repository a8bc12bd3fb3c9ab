// Finds the tcaches, which are blocks themselves: those of threads through thread-local storage,
// and by their shape those that a fork left without a thread.
#include "report/heap/glibc_caches.h"

enum { SMALL_BINS = 64, MAX_BINS = 76, MAX_STATIC_TLS_BYTES = 16 << 20, MAX_TCB_BYTES = 4096 };

struct tcache_layout {
    unsigned first_version;
    size_t bins;
    size_t count_bytes;
    bool counts_room;        // it counts free slots, and not chunks
    size_t most_spare_bytes; // in its block: 16 that were too few to split off, and any padding
};

static const struct tcache_layout layouts[] = {
    {42, MAX_BINS, 2, true, 32},
    {30, SMALL_BINS, 2, false, 24},
    {0, SMALL_BINS, 1, false, 24},
};

struct tcache {
    struct block *block;
    const struct tcache_layout *layout;
    uint64_t counts[MAX_BINS];
    uint64_t heads[MAX_BINS];
};

static size_t layout_bytes(const struct tcache_layout *layout) {
    return layout->bins * (layout->count_bytes + sizeof(uint64_t));
}

// Distributions carry changes back to older versions, so the size says more than the version does,
// unless the tcache has a page to itself.
static const struct tcache_layout *layout_of(const struct walk *walk, const struct block *block) {
    bool is_mapped = block->start % PAGE_BYTES == HEADER_BYTES &&
                     (block->bytes == PAGE_BYTES - 16 || block->bytes == PAGE_BYTES - 24);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (is_mapped ? walk->version >= layouts[i].first_version
                      : block->bytes - layout_bytes(&layouts[i]) <= layouts[i].most_spare_bytes)
            return &layouts[i];
    return NULL;
}

// False if the block cannot be one. It refuses nothing.
static bool read_tcache(struct walk *walk, struct block *block, struct tcache *tcache) {
    const struct tcache_layout *layout = block ? layout_of(walk, block) : NULL;
    const uint8_t *bytes = layout ? peek(walk, block->start, layout_bytes(layout)) : NULL;
    if (!bytes) return false;
    *tcache = (struct tcache){.block = block, .layout = layout};
    for (size_t i = 0; i < layout->bins; i++) {
        uint64_t count = layout->count_bytes == 1 ? bytes[i] : ((const uint16_t *)bytes)[i];
        tcache->counts[i] = layout->counts_room ? walk->parameters.tcache_count - count : count;
        tcache->heads[i] = ((const uint64_t *)(bytes + layout->bins * layout->count_bytes))[i];
    }
    return true;
}

static struct cache_list list_of(const struct tcache *tcache, size_t bin) {
    const struct tcache_layout *layout = tcache->layout;
    uint64_t bytes = MIN_CHUNK_BYTES - 8 + (bin < SMALL_BINS ? bin : SMALL_BINS) * HEADER_BYTES;
    return (struct cache_list){
        .name = "the link of a tcache",
        .head_address = tcache->block->start + layout->bins * layout->count_bytes + bin * 8,
        .first = tcache->heads[bin],
        .min_bytes = bytes,
        .max_bytes = bin < SMALL_BINS ? bytes : UINT32_MAX,
    };
}

// A thread that was stopped, or left behind by a fork, between a list and its count leaves one off.
static bool take_tcache(struct walk *walk, const struct tcache *tcache) {
    tcache->block->bytes |= BLOCK_TAKEN;
    size_t unsettled = 0;
    for (size_t i = 0; i < tcache->layout->bins; i++) {
        struct cache_list list = list_of(tcache, i);
        uint64_t count;
        if (!take_list(walk, &list, &count)) return false;
        if (count != tcache->counts[i] && (count - tcache->counts[i] + 1 > 2 || unsettled++))
            return refuse_corrupt(walk, "the tcache", tcache->block->start,
                                  "counts other chunks than it holds, as after a write to a freed "
                                  "block");
    }
    if (unsettled) walk->is_in_malloc = true;
    return true;
}

enum likeness { UNLIKE, LIKE_EMPTY, LIKE_FILLED };

static enum likeness likeness_of(struct walk *walk, const struct tcache *tcache) {
    size_t filled = 0, unsettled = 0;
    for (size_t i = 0; i < tcache->layout->bins; i++) {
        uint64_t count, expected = tcache->counts[i];
        if (!expected && !tcache->heads[i]) continue;
        struct cache_list list = list_of(tcache, i);
        if (expected > walk->parameters.tcache_count ||
            !probe_list(walk, &list, expected + 1, &count) || count + 1 < expected)
            return UNLIKE;
        *(count == expected ? &filled : &unsettled) += 1;
    }
    if (unsettled > (filled ? 1 : 0)) return UNLIKE;
    return filled ? LIKE_FILLED : LIKE_EMPTY;
}

static bool read_thread_tcache(struct walk *walk, uint64_t variable, struct tcache *tcache) {
    uint64_t address;
    return image_read_word(walk->image, variable, &address) &&
           read_tcache(walk, block_starting_at(walk, address), tcache);
}

struct variable {
    uint64_t offset; // below the thread pointer; zero if none was found
    uint64_t score;
};

static void consider_variable(struct walk *walk, uint64_t offset, struct variable *best) {
    uint64_t score = 0;
    for (size_t i = 0; i < walk->image->threads.count; i++) {
        struct tcache tcache;
        if (!read_thread_tcache(walk, walk->image->threads.items[i].thread_pointer - offset,
                                &tcache))
            continue;
        score += 1 + likeness_of(walk, &tcache); // a corrupt one must be found too
    }
    if (score > best->score) *best = (struct variable){offset, score};
}

// The offsets of glibc's thread-local variables are in its GOT, as negative numbers.
static uint64_t find_variable(struct walk *walk) {
    const struct loaded_module *libc = walk->libc;
    struct variable best = {0};
    for (size_t i = 0; i < libc->writable.count; i++) {
        struct address_range data = libc->writable.items[i];
        uint64_t word;
        for (uint64_t at = align_up(data.start, 8); at < data.end && fetch(walk, at, &word, 8);
             at += 8)
            if (word && word % 8 == 0 && -word < MAX_STATIC_TLS_BYTES)
                consider_variable(walk, -word, &best);
    }
    return best.offset;
}

// A stack whose thread a fork left behind still ends in its control block, which points to itself.
static bool take_from_old_stack(struct walk *walk, uint64_t end, uint64_t offset) {
    for (uint64_t at = end - MAX_TCB_BYTES; at < end; at += 64) {
        uint64_t words[3];
        struct tcache tcache;
        if (!fetch(walk, at, words, sizeof words)) break;
        if (words[0] == at && words[2] == at && read_thread_tcache(walk, at - offset, &tcache) &&
            likeness_of(walk, &tcache) != UNLIKE)
            return take_tcache(walk, &tcache);
    }
    return true;
}

static bool take_from_old_stacks(struct walk *walk, uint64_t offset) {
    for (size_t i = 0; i < walk->image->regions.count; i++) {
        const struct region *region = &walk->image->regions.items[i];
        if (is_anonymous_region(region) && region->is_writable &&
            !take_from_old_stack(walk, region->end, offset))
            return false;
    }
    for (size_t i = 0; i < walk->spans.count; i++) // the kernel may have joined one to a stack
        if (!take_from_old_stack(walk, walk->spans.items[i].range.start, offset)) return false;
    return true;
}

static bool is_first_of_arena(const struct walk *walk, const struct block *block) {
    for (size_t i = 1;
         block->start % PAGE_BYTES > sizeof(struct arena_fields) && i < walk->arenas.count; i++)
        if (walk->arenas.items[i].first_chunk + HEADER_BYTES == block->start) return true;
    return false;
}

// An empty tcache was all zeros before 2.42, as a block of the program's may be; but then it was
// also the first block of a thread, and so of the arena that the thread made.
static bool take_orphans(struct walk *walk, const struct tcache_layout *layout) {
    for (size_t i = 0; i < walk->heap->blocks.count; i++) {
        struct block *block = &walk->heap->blocks.items[i];
        struct tcache tcache;
        if (layout && layout_of(walk, block) != layout) continue;
        if (!read_tcache(walk, block, &tcache)) continue;
        enum likeness likeness = likeness_of(walk, &tcache);
        if (likeness == UNLIKE) continue;
        bool is_evident = tcache.layout->counts_room ? walk->parameters.tcache_count
                                                     : layout && is_first_of_arena(walk, block);
        if ((likeness == LIKE_FILLED || is_evident) && !take_tcache(walk, &tcache)) return false;
    }
    return true;
}

bool take_tcaches(struct walk *walk) {
    uint64_t offset = find_variable(walk);
    const struct tcache_layout *layout = NULL;
    for (size_t i = 0; offset && i < walk->image->threads.count; i++) {
        struct tcache tcache;
        uint64_t variable = walk->image->threads.items[i].thread_pointer - offset;
        uint64_t address;
        if (!image_read_word(walk->image, variable, &address)) continue;
        struct block *block = block_starting_at(walk, address);
        if (!block) continue; // it has none yet, or none any more
        if (!read_tcache(walk, block, &tcache))
            return refuse(
                walk, "the heap is not understood: the tcache at " ADDRESS " has an unknown size",
                address);
        layout = tcache.layout;
        if (!take_tcache(walk, &tcache)) return false;
    }
    if (!layout && walk->version > NEWEST_VERSION && walk->parameters.tcache_count &&
        walk->heap->blocks.count)
        return refuse(walk, "the heap is not understood: no thread has a tcache of a known shape");
    return (!offset || take_from_old_stacks(walk, offset)) && take_orphans(walk, layout);
}
