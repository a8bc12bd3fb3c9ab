// How the roots are put together. Each part of the search claims memory for a root, or for none,
// and of two claims on one byte the earlier wins.
#ifndef HEAPSIEVE_REPORT_SCAN_CLAIMS_H
#define HEAPSIEVE_REPORT_SCAN_CLAIMS_H

#include "report/heap/heap.h"
#include "report/scan/names.h"
#include "report/scan/root_list.h"

#define NO_ROOT UINT32_MAX

struct claim {
    struct address_range range;
    uint32_t root;
    bool may_be_in_block;
};

struct root_finder {
    struct roots *roots;
    const struct image *image;
    const loaded_modules *modules;
    const struct heap *heap;
    struct module_names *names;
    VECTOR(struct claim) claims;
    VECTOR(const char *) unwalked_threads; // as places
};

// The strings are copied.
uint32_t add_root(struct root_finder *finder, struct root root);

// The roots' copy of a symbol's name, as the programmer wrote it.
const char *source_name(struct root_finder *finder, const char *symbol);

// Blocks are left out of it. An empty or backward range is passed over.
void claim(struct root_finder *finder, struct address_range range, uint32_t root);

// Likewise, but for a running thread's memory, which is a root even inside a block.
void claim_for_thread(struct root_finder *finder, struct address_range range, uint32_t root);

// The block that holds the address, or NULL.
const struct block *block_around(const struct heap *heap, uint64_t address);

// Turns the claims into the roots' ranges, within the memory that can be read, and frees them.
void settle_claims(struct root_finder *finder);

#endif
