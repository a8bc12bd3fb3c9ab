// Where the code of _PyEval_EvalFrameDefault lies. The compiler moves its rare paths elsewhere, and
// in a stripped file only the jumps to that part say whose it is.
#ifndef HEAPSIEVE_UNWIND_PYTHON_EVALUATOR_H
#define HEAPSIEVE_UNWIND_PYTHON_EVALUATOR_H

#include "unwind/elf/modules.h"
#include "unwind/machine/window.h"

// Either may be empty.
struct hs_evaluator {
    struct hs_range hot, cold;
};

// `code` is the interpreter's executable segment.
struct hs_evaluator hs_evaluator_find(const struct hs_image *image, struct hs_range code);

static inline bool hs_evaluator_holds(const struct hs_evaluator *evaluator, uintptr_t pc) {
    return pc - evaluator->hot.start < evaluator->hot.bytes ||
           pc - evaluator->cold.start < evaluator->cold.bytes;
}

#endif
