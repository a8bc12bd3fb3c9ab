// Adds Python's frames to the calling thread's stack, and keeps them readable until it is recorded.
//
// A daemon thread may be in C, without the GIL, while another finalizes the interpreter. That one
// says so first, then frees the other threads' states, and only then any code or names. So a reader
// pins its state, and the `free` of a pinned state waits.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_PYTHON_STACK_H
#define HEAPSIEVE_PRELOAD_RUNTIME_PYTHON_STACK_H

#include "unwind/machine/registers.h"
#include "unwind/merge.h"

struct hs_python_use {
    bool is_on_stack; // so the native frames alone do not tell its site
    uintptr_t pinned; // the thread's state, or zero
};

struct hs_python_use hs_python_add_frames(const struct hs_caller *caller, struct hs_stack *stack);
void hs_python_unpin(uintptr_t state);

// For the stack that the thread has just walked. The second ends the use of the stack's names.
static inline struct hs_python_use hs_python_stack_begin(const struct hs_caller *caller,
                                                         struct hs_stack *stack) {
    return HS_LOAD(hs_python_found, RELAXED) ? hs_python_add_frames(caller, stack)
                                             : (struct hs_python_use){0};
}

static inline void hs_python_stack_end(struct hs_python_use use) {
    if (use.pinned) hs_python_unpin(use.pinned);
}

// To be called with each block that the filter may hold, before it is freed.
void hs_python_wait_for_reader(uintptr_t block);

static inline void hs_python_stack_on_free(uintptr_t block) {
    if (HS_LOAD(hs_python_found, RELAXED)) hs_python_wait_for_reader(block);
}

void hs_python_stack_after_fork(void);

#endif
