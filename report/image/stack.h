// Walks the stacks of an image's threads, with libunwind.
#ifndef HEAPSIEVE_REPORT_IMAGE_STACK_H
#define HEAPSIEVE_REPORT_IMAGE_STACK_H

#include "report/image/modules.h"

struct stack_frame {
    uint64_t pc; // the address to look up: within the call, unless the frame was interrupted
    uint64_t sp; // its memory runs from here to the next frame's
    uint64_t saved_registers[6]; // the callee-saved ones, as this frame has them
    bool is_signal_return;       // the next frame is the one that a signal interrupted
};

struct stack_trace {
    VECTOR(struct stack_frame) frames; // innermost first; never empty
    bool is_whole;                     // it reached the thread's first frame
    bool is_bare; // its one frame is clone's, before the thread's function or after it
};

// It keeps unwind rules but no memory, so it may walk a process that has run since its last walk.
// The image and the modules must outlive it.
struct stack_walker *stack_walker_open(const struct image *image, const loaded_modules *modules);

// The caller frees the frames' items.
struct stack_trace stack_walk(struct stack_walker *walker,
                              const uint64_t registers[REGISTER_COUNT]);

void stack_walker_close(struct stack_walker *walker);

#endif
