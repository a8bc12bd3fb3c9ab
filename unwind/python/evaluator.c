#include "unwind/python/evaluator.h"

#include "unwind/dwarf/eh_frame.h"
#include "unwind/elf/symbols.h"

#include <elf.h>

// The code is searched, not decoded, so some bytes only look like a jump. But not so many in a row
// that all lead to one function.
enum { JUMPS_IN_A_ROW = 8, JUMP_BYTES = 6 };

static uintptr_t function_start(const struct hs_image *image, uintptr_t pc) {
    struct hs_function function;
    return hs_function_at(image, pc, &function) ? function.start : 0;
}

static struct hs_range function_from(const struct hs_image *image, uintptr_t start,
                                     uintptr_t limit) {
    uintptr_t inside = start;
    while (limit - inside > 1) {
        uintptr_t middle = inside + (limit - inside) / 2;
        *(function_start(image, middle) == start ? &inside : &limit) = middle;
    }
    return (struct hs_range){start, limit - start};
}

// Where a long conditional jump of x86 leads, or zero.
static uintptr_t jump_target(const uint8_t *at) {
    if (at[0] != 0x0f || (at[1] & 0xf0) != 0x80) return 0;
    int32_t distance;
    memcpy(&distance, at + 2, sizeof distance);
    return (uintptr_t)at + JUMP_BYTES + (uintptr_t)(intptr_t)distance;
}

static struct hs_range find_cold_part(const struct hs_image *image, struct hs_range code,
                                      struct hs_range hot) {
    uintptr_t candidate = 0;
    int jumps = 0;
    for (size_t at = 0; at + JUMP_BYTES <= hot.bytes; at++) {
        uintptr_t target = jump_target((const uint8_t *)hot.start + at);
        if (target - code.start >= code.bytes || target - hot.start < hot.bytes) continue;
        uintptr_t start = function_start(image, target);
        jumps = start && start == candidate ? jumps + 1 : 1;
        candidate = start;
        if (jumps == JUMPS_IN_A_ROW) return function_from(image, start, code.start + code.bytes);
    }
    return (struct hs_range){0};
}

struct hs_evaluator hs_evaluator_find(const struct hs_image *image, struct hs_range code) {
    const struct hs_symbols symbols = hs_symbols_of(image->map);
    const struct hs_symbol_name name = hs_symbol_name("_PyEval_EvalFrameDefault");
    struct hs_definition found = hs_symbols_find(&symbols, &name, NULL);
    struct hs_evaluator evaluator = {0};
    size_t offset = (uintptr_t)found.address - code.start;
    if (offset >= code.bytes || found.symbol->st_size > code.bytes - offset) return evaluator;
    evaluator.hot = (struct hs_range){(uintptr_t)found.address, found.symbol->st_size};
    // Compilers split functions by default on x86 alone.
    const bool may_be_split = HS_MACHINE == EM_X86_64;
    if (may_be_split) evaluator.cold = find_cold_part(image, code, evaluator.hot);
    return evaluator;
}
