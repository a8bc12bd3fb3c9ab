// A set of pages, which any thread or signal handler may change without a lock. A scan reads it
// from outside, to tell whose memory is whose, so a new layout needs a new name for its export.
//
// Invariant: a page is added after it is mapped, and removed before it is unmapped.
#ifndef HEAPSIEVE_SAMPLER_OS_PAGES_H
#define HEAPSIEVE_SAMPLER_OS_PAGES_H

#include "sampler/os/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The smallest page of any supported kernel.
enum { HS_PAGE_BYTES = 4096 };

enum { HS_LEAF_PAGES = 1 << 20, HS_LISTED_LIBC_BLOCKS = 64 };

// A bit for each page of 4 GiB.
struct hs_page_leaf {
    uint64_t number; // one more than its first page over HS_LEAF_PAGES, or zero if it is not in use
    struct hs_page_leaf *next;
    uint64_t bits[HS_LEAF_PAGES / 64];
};

// All zero is empty.
struct hs_page_set {
    uint64_t lacks_pages; // there was no memory for a leaf
    struct hs_page_leaf first;
};

#define HS_PAGE_OWNERS_EXPORT "heapsieve_page_owners"

// Blocks that libc made while the library called it are in no profile, yet libc may keep the host's
// pointers in them. Some may since have been freed.
struct hs_libc_blocks {
    uint64_t count; // of which only the first are listed
    struct {
        uint64_t start;
        uint64_t bytes;
    } listed[HS_LISTED_LIBC_BLOCKS];
};

struct hs_page_owners {
    uint64_t knows_allocator;      // only under `exact`, and never of glibc's
    uint64_t holds_hosts_pointers; // the library may have the only one to some block
    struct hs_libc_blocks libc_blocks;
    struct hs_page_set library;
    struct hs_page_set allocator; // what the allocator's own code got from mmap
};
extern HS_HIDDEN struct hs_page_owners hs_page_owners;

void hs_pages_add(struct hs_page_set *set, const void *start, size_t bytes);
void hs_pages_remove(struct hs_page_set *set, const void *start, size_t bytes);

#endif
