// Finds the process's Python interpreter, be it in the executable or in a library, and tells which
// build it is. The loader is not asked, so a library that was opened with RTLD_LOCAL is found too.
//
// A walk finds it when it first passes through its code. Any module's unloading hides it until
// the next such walk.
#ifndef HEAPSIEVE_UNWIND_PYTHON_INTERPRETER_H
#define HEAPSIEVE_UNWIND_PYTHON_INTERPRETER_H

#include "unwind/python/evaluator.h"
#include "unwind/python/layout.h"

typedef uintptr_t hs_python_getter(void);

// It is never unmapped or changed, but for `generation`.
struct hs_python {
    uint32_t generation;                   // the latest in which it was seen
    uint32_t version;                      // as PY_VERSION_HEX, with no micro before 3.11; or zero
    const struct hs_python_layout *layout; // NULL for a version or build that we do not know
    const struct link_map *map;
    struct hs_range code; // its executable segment
    // The rest are set only with `layout`. The functions neither allocate nor lock.
    int (*is_initialized)(void);
    hs_python_getter *thread_state;
    uintptr_t code_type_name; // PyCode_Type.tp_name, which a copy relocation of the type keeps
    // Before 3.12 only, when there was one GIL and no thread-local variable to reach it through.
    hs_python_getter *gil_holder, *newest_interpreter, *main_interpreter;
    struct hs_evaluator evaluator;
};

extern HS_HIDDEN struct hs_python *hs_python_found;

// The interpreter, or NULL. Its memory is safe to use only while it cannot be unloaded, as when
// its code is on the caller's stack.
static inline const struct hs_python *hs_python_current(void) {
    const struct hs_python *python = HS_LOAD(hs_python_found, ACQUIRE);
    return python && HS_LOAD(python->generation, RELAXED) == hs_modules_generation() ? python
                                                                                     : NULL;
}

// One of its exported functions or variables, or NULL.
void *hs_python_symbol(const struct hs_python *python, const char *name);

// Nothing is found unless this has turned the search on.
void hs_python_open(bool is_wanted);

// Takes the module for the interpreter if it is one. It must stay loaded meanwhile.
void hs_python_consider(const struct hs_image *image);

// Considers every module, without waiting for a walk. No module may be unloaded meanwhile, as in a
// constructor. It must come after hs_walk_open.
void hs_python_search(void);

#endif
