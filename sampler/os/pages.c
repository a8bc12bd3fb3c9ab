#include "sampler/os/pages.h"

#include "sampler/os/syscall.h"

#include <sys/mman.h>

// The host may pass any length to munmap.
#define MOST_MAPPING_BYTES ((size_t)1 << 48)

struct hs_page_owners hs_page_owners;
extern struct hs_page_owners heapsieve_page_owners
    __attribute__((alias("hs_page_owners"), visibility("default")));

// Not from hs_map, which would come back here.
HS_COLD static struct hs_page_leaf *append_leaf(struct hs_page_leaf *last) {
    struct hs_page_leaf *next = NULL;
    long fresh = HS_SYSCALL(mmap, NULL, sizeof *next, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (fresh < 0) return NULL;
    if (__atomic_compare_exchange_n(&last->next, &next, (struct hs_page_leaf *)fresh, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return (struct hs_page_leaf *)fresh;
    HS_SYSCALL(munmap, fresh, sizeof *next);
    return next;
}

static struct hs_page_leaf *find_leaf(struct hs_page_set *set, uint64_t number, bool creates) {
    for (struct hs_page_leaf *leaf = &set->first, *next; leaf; leaf = next) {
        uint64_t seen = HS_LOAD(leaf->number, RELAXED);
        if (!seen && creates &&
            __atomic_compare_exchange_n(&leaf->number, &seen, number, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return leaf;
        if (seen == number) return leaf;
        next = HS_LOAD(leaf->next, ACQUIRE); // pairs with append_leaf
        if (!next && creates) next = append_leaf(leaf);
    }
    if (creates) HS_STORE(set->lacks_pages, true, RELAXED);
    return NULL;
}

static void change(struct hs_page_set *set, uintptr_t start, size_t bytes, bool adds) {
    uint64_t page = start / HS_PAGE_BYTES,
             end = page + bytes / HS_PAGE_BYTES + (bytes % HS_PAGE_BYTES != 0);
    while (page < end) {
        struct hs_page_leaf *leaf = find_leaf(set, page / HS_LEAF_PAGES + 1, adds);
        uint64_t leaf_end = HS_MIN(end, (page | (HS_LEAF_PAGES - 1)) + 1);
        for (uint64_t count; leaf && page < leaf_end; page += count) {
            count = HS_MIN(leaf_end - page, 64 - page % 64);
            uint64_t *word = &leaf->bits[page % HS_LEAF_PAGES / 64],
                     mask = UINT64_MAX >> (64 - count) << page % 64;
            if (adds)
                __atomic_fetch_or(word, mask, __ATOMIC_RELAXED);
            else if (__atomic_load_n(word, __ATOMIC_RELAXED) & mask)
                __atomic_fetch_and(word, ~mask, __ATOMIC_RELAXED);
        }
        page = leaf_end;
    }
}

void hs_pages_add(struct hs_page_set *set, const void *start, size_t bytes) {
    change(set, (uintptr_t)start, bytes, true);
}

void hs_pages_remove(struct hs_page_set *set, const void *start, size_t bytes) {
    change(set, (uintptr_t)start, HS_MIN(bytes, MOST_MAPPING_BYTES), false);
}
