#include "report/heap/page_owners.h"

#include "sampler/os/pages.h"

#include <stdlib.h>
#include <string.h>

// Enough for every address, so a longer list has a loop.
enum { MOST_LEAVES = 1 << 15 };

static void add_range(address_ranges *ranges, uint64_t start, uint64_t bytes) {
    if (ranges->count && ranges->items[ranges->count - 1].end == start)
        ranges->items[ranges->count - 1].end += bytes;
    else
        PUSH(*ranges, (struct address_range){start, start + bytes});
}

static void add_leaf(address_ranges *ranges, const struct hs_page_leaf *leaf) {
    uint64_t first_page = (leaf->number - 1) * HS_LEAF_PAGES;
    for (size_t i = 0; i < COUNT_OF(leaf->bits); i++)
        for (uint64_t word = leaf->bits[i]; word; word &= word - 1)
            add_range(ranges,
                      (first_page + i * 64 + (uint64_t)__builtin_ctzll(word)) * HS_PAGE_BYTES,
                      HS_PAGE_BYTES);
}

// Adds the set's pages and its own leaves, all or nothing.
static bool read_set(const struct image *image, uint64_t address, address_ranges *ranges) {
    uint64_t lacks_pages;
    if (!image_read_word(image, address, &lacks_pages) || lacks_pages) return false;
    address_ranges found = {0};
    struct index numbers = {0};
    struct hs_page_leaf *leaf = zeroed(1, sizeof *leaf);
    address += offsetof(struct hs_page_set, first);
    while (address && image_read(image, address, leaf, sizeof *leaf) == sizeof *leaf &&
           leaf->number <= MOST_LEAVES && INDEX_ADD(&numbers, &(uint32_t){0}, leaf->number)) {
        add_range(&found, address, sizeof *leaf);
        if (leaf->number) add_leaf(&found, leaf);
        address = (uintptr_t)leaf->next;
    }
    for (size_t i = 0; !address && i < found.count; i++) PUSH(*ranges, found.items[i]);
    free(found.items);
    index_free(&numbers);
    free(leaf);
    return !address;
}

static uint64_t find_owners(const struct image *image, const struct loaded_module *library) {
    return library ? module_export(image, library, HS_PAGE_OWNERS_EXPORT).start : 0;
}

static bool is_set(const struct image *image, uint64_t address) {
    uint64_t word;
    return image_read_word(image, address, &word) && word;
}

void exclude_library(const struct image *image, const loaded_modules *modules, struct heap *heap) {
    const struct loaded_module *library = module_of_library(modules);
    if (!library) return;
    uint64_t owners = find_owners(image, library);
    if (!owners)
        heap_may_miss_leaks(heap, "The process runs under an older heapsieve library, whose tables "
                                  "make every sampled block look reachable. Restart it under this "
                                  "version.");
    else if (is_set(image, owners + offsetof(struct hs_page_owners, holds_hosts_pointers)))
        heap_may_miss_leaks(heap, "The program has given heapsieve a listener, so heapsieve's "
                                  "tables are roots, and every sampled block looks reachable. Scan "
                                  "a run that adds none.");
    else if (!read_set(image, owners + offsetof(struct hs_page_owners, library), &heap->owned))
        heap_may_miss_leaks(heap, "heapsieve's list of its own memory is incomplete, so sampled "
                                  "blocks may look reachable though they are lost.");
    else
        PUSH(heap->owners, library);
}

bool exclude_allocator_pages(const struct image *image, const loaded_modules *modules,
                             struct heap *heap) {
    uint64_t owners = find_owners(image, module_of_library(modules));
    return owners && is_set(image, owners + offsetof(struct hs_page_owners, knows_allocator)) &&
           read_set(image, owners + offsetof(struct hs_page_owners, allocator), &heap->owned);
}

// One that overlaps another block has been freed.
static void insert_block(struct heap *heap, struct block block) {
    size_t place = 0;
    while (place < heap->blocks.count &&
           heap->blocks.items[place].start < block.start + block.bytes)
        place++;
    const struct block *before = place ? &heap->blocks.items[place - 1] : NULL;
    if (before && (before->start >= block.start || before->start + before->bytes > block.start))
        return;
    PUSH(heap->blocks, block);
    struct block *at = &heap->blocks.items[place];
    memmove(at + 1, at, (heap->blocks.count - 1 - place) * sizeof block);
    *at = block;
    PUSH(heap->allocators_blocks, block.start);
}

bool add_libc_blocks(const struct image *image, const loaded_modules *modules, struct heap *heap) {
    uint64_t owners = find_owners(image, module_of_library(modules));
    struct hs_libc_blocks blocks;
    if (!owners ||
        image_read(image, owners + offsetof(struct hs_page_owners, libc_blocks), &blocks,
                   sizeof blocks) != sizeof blocks ||
        blocks.count > HS_LISTED_LIBC_BLOCKS)
        return false;
    for (size_t i = 0; i < blocks.count; i++) {
        struct block block = {blocks.listed[i].start, blocks.listed[i].bytes};
        if (block.start < block.start + block.bytes) insert_block(heap, block);
    }
    return true;
}
