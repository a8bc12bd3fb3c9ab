// Evaluates the DWARF expressions that unwind tables use. One that loops for long fails.
#ifndef HEAPSIEVE_UNWIND_DWARF_EXPRESSION_H
#define HEAPSIEVE_UNWIND_DWARF_EXPRESSION_H

#include "unwind/dwarf/bytes.h"
#include "unwind/machine/registers.h"
#include "unwind/machine/window.h"

struct hs_context {
    const struct hs_registers *registers;
    struct hs_window *window;
};

// False if the register's value is not known in this frame.
bool hs_context_register(const struct hs_context *context, uint64_t number, uintptr_t *value);

// Starts with `first` on the stack. False on an unknown operation, register or address.
bool hs_evaluate(struct hs_bytes code, const struct hs_context *context, uintptr_t first,
                 uintptr_t *result);

#endif
