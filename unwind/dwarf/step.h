// The general step from a frame to its caller: every register, and DWARF expressions. It serves
// signal frames, realigned stacks and hand-written code, for which no short rule will do.
#ifndef HEAPSIEVE_UNWIND_DWARF_STEP_H
#define HEAPSIEVE_UNWIND_DWARF_STEP_H

#include "unwind/machine/registers.h"
#include "unwind/machine/window.h"

enum hs_step {
    HS_STEPPED,
    HS_STEP_OUTERMOST,
    HS_STEP_FAILED,
    HS_STEP_NO_TABLES, // only from libunwind
};

// Replaces the registers with the caller's.
enum hs_step hs_step(struct hs_registers *registers, struct hs_window *window);

#endif
