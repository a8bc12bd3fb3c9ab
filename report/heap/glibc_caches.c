#include "report/heap/glibc_caches.h"

#include <stdlib.h>

enum { FIRST_MANGLING_VERSION = 32 };

static int compare_to_block(const void *key, const void *item) {
    return COMPARE(*(const uint64_t *)key, ((const struct block *)item)->start);
}

struct block *block_starting_at(const struct walk *walk, uint64_t address) {
    const struct heap *heap = walk->heap;
    return heap->blocks.count ? bsearch(&address, heap->blocks.items, heap->blocks.count,
                                        sizeof(struct block), compare_to_block)
                              : NULL;
}

// The link is in the block's first word. Where the version does not say whether links are mangled,
// the first one does.
static bool read_link(struct walk *walk, const struct cache_list *list, uint64_t block,
                      uint64_t *link) {
    if (!fetch(walk, block, link, sizeof *link)) return false;
    if (walk->cache_links == LINKS_UNKNOWN)
        walk->cache_links = !*link || block_starting_at(walk, *link + list->link_offset)
                                ? LINKS_PLAIN
                                : LINKS_MANGLED;
    if (walk->cache_links == LINKS_MANGLED) *link ^= block >> 12;
    return true;
}

static bool belongs(const struct cache_list *list, const struct block *block) {
    return block && block->bytes >= list->min_bytes && block->bytes <= list->max_bytes;
}

bool take_list(struct walk *walk, const struct cache_list *list, uint64_t *count) {
    uint64_t holder = list->head_address;
    *count = 0;
    for (uint64_t link = list->first; link; ++*count) {
        struct block *block = block_starting_at(walk, link + list->link_offset);
        if (block && block->bytes & BLOCK_TAKEN)
            return refuse_corrupt(walk, "the block", block->start,
                                  "is on the lists of free chunks twice, as after a double free");
        if (!belongs(list, block) || !read_link(walk, list, block->start, &link))
            return refuse_corrupt(walk, list->name, holder,
                                  "leads to no chunk of its size, as after a double free or a "
                                  "write to a freed block");
        walk->heap->free_bytes += block->bytes + 8;
        block->bytes |= BLOCK_TAKEN;
        holder = block->start;
    }
    return true;
}

bool probe_list(struct walk *walk, const struct cache_list *list, uint64_t most, uint64_t *count) {
    *count = 0;
    for (uint64_t link = list->first; link; ++*count) {
        const struct block *block = block_starting_at(walk, link + list->link_offset);
        if (*count == most || !belongs(list, block) || !read_link(walk, list, block->start, &link))
            return false;
    }
    return true;
}

static bool take_fast_bins(struct walk *walk, const struct arena *arena) {
    for (uint64_t i = 0, count; i < FAST_BINS; i++) {
        uint64_t bytes = MIN_CHUNK_BYTES + i * HEADER_BYTES - 8;
        struct cache_list list = {.name = "the link of a fast bin",
                                  .head_address = arena->address + 16 + i * 8,
                                  .first = arena->fast_bins[i],
                                  .link_offset = HEADER_BYTES,
                                  .min_bytes = bytes,
                                  .max_bytes = bytes};
        if (!take_list(walk, &list, &count)) return false;
    }
    return true;
}

bool remove_cached(struct walk *walk) {
    if (walk->version >= FIRST_MANGLING_VERSION) walk->cache_links = LINKS_MANGLED;
    for (size_t i = 0; i < walk->arenas.count; i++)
        if (!take_fast_bins(walk, &walk->arenas.items[i])) return false;
    if (!take_tcaches(walk)) return false;
    struct heap *heap = walk->heap;
    size_t kept = 0;
    for (size_t i = 0; i < heap->blocks.count; i++)
        if (!(heap->blocks.items[i].bytes & BLOCK_TAKEN))
            heap->blocks.items[kept++] = heap->blocks.items[i];
    heap->blocks.count = kept;
    return true;
}
