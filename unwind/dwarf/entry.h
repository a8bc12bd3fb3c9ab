// Reads the entries of a module's .eh_frame. The format is the LSB's. Nothing outside the segment
// that holds an entry is read.
#ifndef HEAPSIEVE_UNWIND_DWARF_ENTRY_H
#define HEAPSIEVE_UNWIND_DWARF_ENTRY_H

#include "unwind/dwarf/bytes.h"
#include "unwind/elf/modules.h"

// An FDE with its CIE.
struct hs_function {
    uintptr_t start;
    size_t bytes;
    struct hs_bytes prelude; // the CIE's instructions
    struct hs_bytes program; // the FDE's
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    uint8_t encoding;     // of addresses
    bool has_extra_data;  // the FDE has augmentation data to skip
    bool is_signal_frame; // its caller was interrupted, and made no call
};

// False if what lies at `entry` is no FDE, or one that we cannot read.
bool hs_function_of(const struct hs_image *image, uintptr_t entry, struct hs_function *function);

// From an address to the end of its segment.
struct hs_bytes hs_bytes_at(const struct hs_image *image, uintptr_t address);

// A CIE or an FDE, after its length. The next one begins where it ends.
struct hs_bytes hs_entry_at(const struct hs_image *image, uintptr_t address);

// These read a number, or an address, in one of the DW_EH_PE encodings.
uintptr_t hs_take_encoded(struct hs_bytes *bytes, uint8_t encoding);
uintptr_t hs_take_address(struct hs_bytes *bytes, uint8_t encoding);

#endif
