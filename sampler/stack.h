// What the sampler is told about a call stack. It never walks one itself.
#ifndef HEAPSIEVE_SAMPLER_STACK_H
#define HEAPSIEVE_SAMPLER_STACK_H

#include "sampler/format/layout.h"

#include <stdbool.h>
#include <stddef.h>

// A string as Python keeps it, with 1, 2 or 4 bytes to a letter.
struct hs_python_text {
    const void *data;
    uint32_t letters;
    uint32_t width;
};

static inline size_t hs_python_text_bytes(struct hs_python_text text) {
    return (size_t)text.letters * text.width;
}

struct hs_python_frame {
    uint64_t function; // an odd hash of the name and the file
    struct hs_python_text name, file;
    uint32_t line; // zero if unknown
};

// Among a stack's addresses, a Python frame is this bit with a hash of its function and line.
#define HS_PYTHON_FRAME ((uintptr_t)1 << 63)

struct hs_stack {
    const uintptr_t *frames; // outermost first, each inside its call instruction
    uint32_t depth;
    enum hs_stack_end end;
    uint32_t generation; // modules unloaded so far: addresses mean the same within one generation
    bool has_new_frames; // the walk may have read a module's tables
    bool is_saved;       // its modules may be gone, and are known from `codes` alone
    const struct hs_saved_code *codes;
    uint32_t python_count;
    const struct hs_python_frame *python; // innermost first
};

static inline bool hs_is_python_frame(const struct hs_stack *stack, uint32_t i) {
    return stack->frames[i] & HS_PYTHON_FRAME && stack->python_count;
}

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
