// Captures the calling thread's stack from .eh_frame, with no need of frame pointers. It does not
// allocate, fault or take the loader's lock, whatever the stack holds.
#ifndef HEAPSIEVE_UNWIND_WALK_H
#define HEAPSIEVE_UNWIND_WALK_H

#include "sampler/stack.h"
#include "unwind/cache/last_walk.h"
#include "unwind/elf/modules.h"
#include "unwind/machine/registers.h"
#include "unwind/machine/window.h"

// Fills in the stack, whose frames last until the next walk with `last`. `own` must be
// thread-local, and `last` must have served no other thread since it was opened.
void hs_walk(struct hs_own_stack *own, struct hs_last_walk *last, const struct hs_caller *caller,
             struct hs_stack *stack);

// Call once before the first walk, and in each forked child before its first.
void hs_walk_open(size_t budget_bytes, struct hs_free_watch watch);
void hs_walk_after_fork(void);

// Frees the locks that this thread held when a signal handler jumped out of the library.
void hs_walk_recover(void);

#endif
