#include "unwind/cache/last_walk.h"

#include "unwind/machine/window.h"

size_t hs_trail_bytes(uint32_t most_frames) {
    return sizeof(struct hs_trail) + HS_WINDOW_COPY_BYTES +
           most_frames * (sizeof(struct hs_visit) + sizeof(uintptr_t) + sizeof(struct hs_mark) +
                          2 * sizeof(struct hs_witness));
}

struct hs_trail *hs_trail_open(void *memory, uint32_t most_frames) {
    struct hs_trail *trail = memory;
    *trail = (struct hs_trail){.most_frames = most_frames, .visits = (void *)(trail + 1)};
    trail->frames = (void *)(trail->visits + most_frames);
    trail->marks = (void *)(trail->frames + most_frames);
    trail->witnesses = (void *)(trail->marks + most_frames);
    trail->window_copy = trail->witnesses + 2 * (size_t)most_frames;
    return trail;
}

static struct hs_witness witness_at(uintptr_t cfa, intptr_t words) {
    const uintptr_t *address = (const uintptr_t *)cfa + words;
    return (struct hs_witness){address, *address};
}

static void lay_marks(struct hs_trail *trail, uint32_t depth, const struct hs_visit *visit) {
    static const uintptr_t zero;
    struct hs_mark mark = {0};
    if (depth) mark = trail->marks[depth - 1];
    for (; visit-- > trail->visits; depth++) {
        // A frame's CFA is its caller's stack pointer. The outermost frame reads nothing.
        if (depth)
            trail->witnesses[mark.witnesses++] = witness_at(mark.sp, visit->rule.return_words);
        if (mark.needs_fp && visit->rule.fp_words) {
            trail->witnesses[mark.witnesses++] = witness_at(mark.sp, visit->rule.fp_words);
            mark.needs_fp = false;
        }
        mark.needs_fp |= visit->rule.kind == HS_RULE_FROM_FP;
        mark.sp = visit->sp;
        mark.fp = visit->fp;
        mark.hash = hs_stack_hash_step(mark.hash, visit->pc);
        trail->frames[depth] = visit->pc;
        trail->marks[depth] = mark;
    }
    trail->witnesses[mark.witnesses] = (struct hs_witness){&zero, 1};
    trail->depth = depth;
}

void hs_trail_extend(struct hs_trail *trail, uint32_t kept, uint32_t visited, bool is_plain,
                     struct hs_stack *stack) {
    stack->frames = trail->frames;
    stack->depth = kept + visited;
    if (HS_LIKELY(is_plain)) {
        lay_marks(trail, kept, trail->visits + visited);
        stack->hash = trail->marks[stack->depth - 1].hash;
        return;
    }
    trail->depth = 0;
    stack->hash = kept ? trail->marks[kept - 1].hash : 0;
    while (visited--)
        stack->hash =
            hs_stack_hash_step(stack->hash, trail->frames[kept++] = trail->visits[visited].pc);
}
