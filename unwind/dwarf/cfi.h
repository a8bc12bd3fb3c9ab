// Runs a function's call frame instructions (DWARF 5, section 6.4) up to one address, and so says
// where the caller's registers are at that address.
#ifndef HEAPSIEVE_UNWIND_DWARF_CFI_H
#define HEAPSIEVE_UNWIND_DWARF_CFI_H

#include "unwind/dwarf/eh_frame.h"
#include "unwind/machine/registers.h"

enum __attribute__((packed)) hs_how {
    HS_UNCHANGED,
    HS_UNDEFINED,
    HS_AT_OFFSET, // saved at the CFA plus the operand
    HS_IS_OFFSET,
    HS_IN_REGISTER,
    HS_AT_EXPRESSION, // saved at the address that an expression computes
    HS_IS_EXPRESSION,
};

// Packed, since several rows of these lie on the host's stack.
struct __attribute__((packed)) hs_place {
    enum hs_how how;
    int32_t operand;
};

// The CFA is the caller's stack pointer: a register plus cfa_offset, or an expression's value.
struct hs_row {
    struct hs_place cfa; // HS_IN_REGISTER or HS_IS_EXPRESSION
    int32_t cfa_offset;
    struct hs_place place[HS_REGISTERS];
};

bool hs_row_at(const struct hs_function *function, uintptr_t pc, struct hs_row *row);

// The expression that a place of this function's row refers to.
struct hs_bytes hs_place_expression(const struct hs_function *function, struct hs_place place);

#endif
