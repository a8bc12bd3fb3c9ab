// Puts a thread's Python frames among the native ones of the stack that was just walked. Each
// stands just inside the native frame that is evaluating it.
#ifndef HEAPSIEVE_UNWIND_MERGE_H
#define HEAPSIEVE_UNWIND_MERGE_H

#include "unwind/cache/last_walk.h"
#include "unwind/python/frames.h"

struct hs_merge {
    uintptr_t *frames; // filled from the end
    struct hs_python_frames python;
};

// It lives in this many zeroed bytes of the caller's, aligned for pointers.
size_t hs_merge_bytes(uint32_t most_frames);
struct hs_merge *hs_merge_open(void *memory, uint32_t most_frames);

// The interpreter, if the stack passes through its code. It then stays loaded.
const struct hs_python *hs_python_on(const struct hs_stack *stack);

// `last` is what the stack was walked with, and `state` is as for hs_python_read_frames. The stack
// keeps its innermost `most_frames`, which last until the next merge.
void hs_merge(struct hs_merge *merge, const struct hs_python *python, uintptr_t state,
              const struct hs_last_walk *last, struct hs_stack *stack);

#endif
