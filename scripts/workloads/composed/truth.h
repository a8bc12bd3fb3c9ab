// Allocates and frees, and keeps the exact truth. A block holds its own record, so the truth takes
// no memory that grows.
#ifndef HEAPSIEVE_COMPOSED_TRUTH_H
#define HEAPSIEVE_COMPOSED_TRUTH_H

#include <stddef.h>
#include <stdint.h>

struct block {
    struct block *next; // for its owner's use
    uint32_t bytes;
    uint32_t serial;  // how many blocks its thread had made, with this one
    uint32_t born_us; // just before the call
    uint16_t call_us; // how long the call took
    uint16_t thread : 13, caller : 3;
};

// Each thread calls this before it allocates.
void truth_enter_thread(void);

// Resizes `old`, which counts as a free and an allocation, or makes a block if that is null.
struct block *truth_allocate(int site, int caller, struct block *old, size_t bytes);
void truth_free(int site, struct block *block);

// Print members of a JSON object.
void truth_print_totals(void);
void truth_print_site(int site);

#endif
