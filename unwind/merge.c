#include "unwind/merge.h"

#include "sampler/os/table.h"

// A merge under way, from the innermost frame outwards.
struct merging {
    const struct hs_python_frames *python;
    const uintptr_t *native;
    uint32_t native_left;
    uint32_t python_taken;
    uintptr_t *merged;
    uint32_t room;
};

size_t hs_merge_bytes(uint32_t most_frames) {
    return sizeof(struct hs_merge) +
           most_frames *
               (sizeof(uintptr_t) + sizeof(struct hs_python_frame) + sizeof(struct hs_evaluation));
}

struct hs_merge *hs_merge_open(void *memory, uint32_t most_frames) {
    struct hs_merge *merge = memory;
    merge->frames = (void *)(merge + 1);
    merge->python.most_frames = most_frames;
    merge->python.frames = (void *)(merge->frames + most_frames);
    merge->python.evaluations = (void *)(merge->python.frames + most_frames);
    return merge;
}

// An unload since the walk is no matter: it was not of a module on this stack.
const struct hs_python *hs_python_on(const struct hs_stack *stack) {
    const struct hs_python *python = HS_LOAD(hs_python_found, ACQUIRE);
    if (!python || (int32_t)(HS_LOAD(python->generation, RELAXED) - stack->generation) < 0)
        return NULL;
    for (uint32_t i = stack->depth; i--;)
        if (stack->frames[i] - python->code.start < python->code.bytes) return python;
    return NULL;
}

// Whether an address lies in native frame `i`, which ends where its caller's begins.
static bool holds(const struct hs_last_walk *last, uint32_t i, uintptr_t address) {
    return i && last->cached[i].sp <= address && address < last->cached[i - 1].sp;
}

// How many of the `left` outer frames are the evaluation's own and its callers. None, if the walk
// ended before it.
static uint32_t find_evaluation(const struct hs_python *python, const struct hs_last_walk *last,
                                uint32_t left, uintptr_t anchor) {
    if (anchor)
        while (left && !holds(last, left - 1, anchor)) left--;
    else
        while (left && !hs_evaluator_holds(&python->evaluator, last->frames[left - 1])) left--;
    return left;
}

// A frame that was guessed may have any bits in its address.
static void take_native(struct merging *merging, uint32_t left) {
    while (merging->room && merging->native_left > left)
        merging->merged[--merging->room] =
            merging->native[--merging->native_left] & ~HS_PYTHON_FRAME;
}

static void take_python(struct merging *merging, uint32_t end) {
    while (merging->room && merging->python_taken < end) {
        const struct hs_python_frame *frame = &merging->python->frames[merging->python_taken++];
        merging->merged[--merging->room] =
            HS_PYTHON_FRAME | hs_hash(0, frame->function, frame->line);
    }
}

void hs_merge(struct hs_merge *merge, const struct hs_python *python, uintptr_t state,
              const struct hs_last_walk *last, struct hs_stack *stack) {
    const struct hs_python_frames *frames = &merge->python;
    hs_python_read_frames(python, state, &merge->python);
    if (!frames->frame_count) return;
    struct merging merging = {frames, stack->frames, stack->depth,
                              0,      merge->frames, frames->most_frames};
    for (uint32_t i = 0; i < frames->evaluation_count; i++) {
        uint32_t left =
            find_evaluation(python, last, merging.native_left, frames->evaluations[i].anchor);
        take_native(&merging, left);
        take_python(&merging, frames->evaluations[i].frame_end);
        if (left) take_native(&merging, left - 1);
    }
    take_native(&merging, 0);
    if (merging.native_left || merging.python_taken < frames->frame_count || frames->is_cut)
        stack->end = HS_STACK_DEEP;
    stack->frames = merging.merged + merging.room;
    stack->depth = frames->most_frames - merging.room;
    stack->python = frames->frames;
    stack->python_count = merging.python_taken;
}
