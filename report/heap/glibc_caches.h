// Chunks in the fast bins and the tcaches look used, and only singly linked lists say that they are
// free. They are marked among the heap's blocks, and all taken out at the end.
#ifndef HEAPSIEVE_REPORT_HEAP_GLIBC_CACHES_H
#define HEAPSIEVE_REPORT_HEAP_GLIBC_CACHES_H

#include "report/heap/glibc_walk.h"

// In a block's `bytes`: it is not the program's.
#define BLOCK_TAKEN (UINT64_C(1) << 63)

struct cache_list {
    const char *name;
    uint64_t head_address;
    uint64_t first;                // as the head gives it
    uint64_t link_offset;          // from where a link points to the block
    uint64_t min_bytes, max_bytes; // that its blocks may have
};

// The block that starts at the address, or NULL.
struct block *block_starting_at(const struct walk *walk, uint64_t address);

// Marks a list's chunks as free, and counts them.
bool take_list(struct walk *walk, const struct cache_list *list, uint64_t *count);

// Whether the list is sound and no longer than `most`. It marks and refuses nothing.
bool probe_list(struct walk *walk, const struct cache_list *list, uint64_t most, uint64_t *count);

// Marks the tcaches and their chunks.
bool take_tcaches(struct walk *walk);

#endif
