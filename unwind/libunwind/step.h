// Steps with libunwind, for a second opinion on a stack. It searches and interprets the tables, and
// we find the modules and read the memory for it, so it can neither fault nor wait for the loader.
//
// One thread uses it at a time, with signals blocked, and on a stack of its own. x86-64 only.
#ifndef HEAPSIEVE_UNWIND_LIBUNWIND_STEP_H
#define HEAPSIEVE_UNWIND_LIBUNWIND_STEP_H

#include "unwind/dwarf/step.h"

// Is told, as an HS_NOTICE bit, why libunwind could not be used.
typedef void hs_libunwind_excuse(uint32_t notice);

// NULL unless libunwind is wanted. Set it before the first walk.
extern HS_HIDDEN hs_libunwind_excuse *hs_libunwind_wanted;

// Loads it, if that is still to do. This calls dlopen, so it must not be called from a hook.
void hs_libunwind_open(void);

// These surround the steps of one walk. If the first fails, it has given its excuse.
bool hs_libunwind_begin(uint64_t *signals);
void hs_libunwind_end(uint64_t signals);

// As hs_step, but tells of code without tables. libunwind's own guess there loses the stack
// pointer.
enum hs_step hs_libunwind_step(struct hs_registers *registers, struct hs_window *window);

void hs_libunwind_after_fork(void);

#endif
