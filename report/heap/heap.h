// The bounds of the blocks in an image, and the memory that must not be taken for roots.
#ifndef HEAPSIEVE_REPORT_HEAP_HEAP_H
#define HEAPSIEVE_REPORT_HEAP_HEAP_H

#include "report/image/modules.h"

struct block {
    uint64_t start;
    uint64_t bytes; // as asked for if that is known, or else as much as the program may use
};

// All zero is empty.
struct heap {
    VECTOR(struct block) blocks; // the live ones, by address; none overlap
    bool has_every_block;        // if not, they are the samples, and all other memory is a root
    bool has_requested_sizes;
    address_ranges
        owned; // no roots: the allocator's memory and state, and the library's. They may overlap.
    VECTOR(const struct loaded_module *)
    owners;                             // nor are these modules' data and thread-local storage
    VECTOR(uint64_t) allocators_blocks; // the starts of those that it made and keeps for itself
    bool knows_free_memory;
    uint64_t free_bytes;   // inside the heap, resident or not
    const char *allocator; // such as "glibc 2.36"
    VECTOR(const char *) notices;
    bool may_miss_leaks; // something that is no root could not be told from one; a notice says what
    struct string_pool strings;
};

// Sets may_miss_leaks, and adds the notice unless it is there.
void heap_may_miss_leaks(struct heap *heap, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void heap_free(struct heap *heap);

#endif
