// Reads a thread's Python frames from the interpreter's own structures. Its functions for that
// would allocate, and could run the collector.
//
// Only the calling thread changes its frames, and they keep their code and its names alive, so they
// are read in place, with or without the GIL. Each pointer, type and length is checked first.
#ifndef HEAPSIEVE_UNWIND_PYTHON_FRAMES_H
#define HEAPSIEVE_UNWIND_PYTHON_FRAMES_H

#include "unwind/python/interpreter.h"
#include "unwind/python/lines.h"

// One call of the evaluator, which may run many frames.
struct hs_evaluation {
    uintptr_t anchor;   // the address of one of its local variables, or zero if none is known
    uint32_t frame_end; // its frames follow those of the one before, up to here
};

struct hs_python_frames {
    uint32_t most_frames; // both arrays have room for this many
    uint32_t frame_count;
    uint32_t evaluation_count;
    bool is_cut;
    struct hs_python_frame *frames;    // innermost first
    struct hs_evaluation *evaluations; // likewise
    struct hs_line_cache lines;
};

// The state of the interpreter that the calling thread is running, or zero. `own` is its stack.
uintptr_t hs_python_thread_state(const struct hs_python *python, struct hs_range own);

// The state must be the calling thread's, and the interpreter must not finalize meanwhile. Reads
// no frames at all if any looks wrong.
void hs_python_read_frames(const struct hs_python *python, uintptr_t state,
                           struct hs_python_frames *frames);

#endif
