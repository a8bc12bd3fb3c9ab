// Finds a function's entry in a module's .eh_frame, through the sorted table in .eh_frame_hdr.
// The format is the LSB's. Nothing outside the segment that holds an entry is read.
#ifndef HEAPSIEVE_UNWIND_DWARF_EH_FRAME_H
#define HEAPSIEVE_UNWIND_DWARF_EH_FRAME_H

#include "unwind/dwarf/bytes.h"
#include "unwind/elf/modules.h"

// An FDE with its CIE.
struct hs_function {
    uintptr_t start;
    struct hs_bytes prelude; // the CIE's instructions
    struct hs_bytes program; // the FDE's
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    uint8_t encoding;     // of addresses
    bool has_extra_data;  // the FDE has augmentation data to skip
    bool is_signal_frame; // its caller was interrupted, and made no call
};

bool hs_function_at(const struct hs_image *image, uintptr_t pc, struct hs_function *function);

// Reads an address in one of the DW_EH_PE encodings.
uintptr_t hs_take_address(struct hs_bytes *bytes, uint8_t encoding);

#endif
