// The memory of a core: what it holds, and what its modules' files hold for it.
#ifndef HEAPSIEVE_REPORT_IMAGE_CORE_MEMORY_H
#define HEAPSIEVE_REPORT_IMAGE_CORE_MEMORY_H

#include "report/image/image.h"
#include "report/symbolize/module_files.h"
#include "report/symbolize/ranges.h"

// A region, of which the core holds a first part. The rest is its file's, or zeros, or unknown.
struct core_segment {
    struct region region;
    uint64_t core_offset;
    uint64_t dumped_bytes;
    const char *file; // the whole of it, or NULL
    size_t file_bytes;
    bool is_untouched;
};

struct core_memory {
    int descriptor;
    VECTOR(struct core_segment) segments; // by address; none overlap
    range_list extents;                   // of the core file, less its holes
    VECTOR(struct module_files) files;
};

// The image takes the descriptor, and frees the result when it is released.
struct core_memory *core_memory_open(int descriptor, uint64_t core_bytes, struct image *image);

// The place of the first segment that ends after the address.
size_t core_segment_from(const struct core_memory *memory, uint64_t address);

#endif
