// What the sampler is told about a call stack. It never walks one itself.
#ifndef HEAPSIEVE_SAMPLER_STACK_H
#define HEAPSIEVE_SAMPLER_STACK_H

#include "sampler/format/layout.h"

#include <stdbool.h>
#include <stddef.h>

struct hs_stack {
    const uintptr_t *frames; // outermost first, each inside its call instruction
    uint32_t depth;
    enum hs_stack_end end;
    uint32_t generation; // modules unloaded so far: addresses mean the same within one generation
    bool has_new_frames; // the walk may have read a module's tables
    bool is_saved;       // its modules may be gone, and are known from `codes` alone
    const struct hs_saved_code *codes;
};

// A loaded module. The pointers lead into it or into the loader, and last while it is loaded.
struct hs_code {
    uintptr_t start;
    uintptr_t end;
    uintptr_t
        segment_start; // around the address asked about: other modules may lie between segments
    size_t segment_bytes;
    uintptr_t bias;
    const char *path; // as the loader has it: perhaps relative, and empty for the executable
    const uint8_t *build_id;
    size_t build_id_bytes;
    uint32_t generation; // in which it was first seen
    bool is_profiler;
};

// A module as it was in one generation.
struct hs_saved_code {
    const struct hs_saved_code *next;
    struct hs_code code;
    uint32_t generation;
    uint8_t build_id[HS_MAX_BUILD_ID_BYTES];
    char path[];
};

static inline const struct hs_code *hs_saved_code_at(const struct hs_stack *stack,
                                                     uintptr_t address) {
    for (const struct hs_saved_code *saved = stack->codes; saved; saved = saved->next)
        if (saved->generation == stack->generation &&
            address - saved->code.segment_start < saved->code.segment_bytes)
            return &saved->code;
    return NULL;
}

// Describes the module that holds an address on the calling thread's stack, if any does. It is
// called under the recorder's lock, so it must neither allocate nor wait.
typedef bool hs_find_code(uintptr_t address, struct hs_code *code);

#endif
