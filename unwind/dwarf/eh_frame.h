// Finds a function's entry in a module's .eh_frame: through the sorted index in .eh_frame_hdr, or,
// where the linker made none, by reading one entry after another.
#ifndef HEAPSIEVE_UNWIND_DWARF_EH_FRAME_H
#define HEAPSIEVE_UNWIND_DWARF_EH_FRAME_H

#include "unwind/dwarf/entry.h"

// Both count from the index's base.
struct __attribute__((packed)) hs_index_row {
    int32_t start, entry;
};

struct hs_index {
    uintptr_t base;
    const struct hs_index_row *rows;
    uint32_t count; // zero if the module has no index that we can read
};

struct hs_index hs_index_of(const struct hs_image *image);

// Returns the address of the FDE that covers pc, or zero.
uintptr_t hs_function_at(const struct hs_image *image, uintptr_t pc, struct hs_function *function);

#endif
