// What the sampler is told about a call stack. It never walks one itself.
#ifndef HEAPSIEVE_SAMPLER_STACK_H
#define HEAPSIEVE_SAMPLER_STACK_H

#include "sampler/layout.h"
#include "sampler/table.h"

#include <stdbool.h>
#include <stddef.h>

struct hs_stack {
    const uintptr_t *frames; // outermost first, each inside its call instruction
    uint64_t hash;           // hs_stack_hash_step over the frames, from zero
    uint32_t depth;
    enum hs_stack_end end;
    uint32_t generation; // modules unloaded so far: addresses mean the same within one generation
};

static inline uint64_t hs_stack_hash_step(uint64_t hash, uintptr_t frame) {
    return hs_hash(hash, frame, 0);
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

// Describes the module that holds an address on the calling thread's stack, if any does. It is
// called under the ledger's lock, so it must neither allocate nor wait.
typedef bool hs_find_code(uintptr_t address, struct hs_code *code);

#endif
