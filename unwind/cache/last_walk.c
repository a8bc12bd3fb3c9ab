#include "unwind/cache/last_walk.h"

#include "unwind/machine/window.h"

size_t hs_last_walk_bytes(uint32_t most_frames) {
    return sizeof(struct hs_last_walk) + HS_WINDOW_COPY_BYTES +
           most_frames * (sizeof(struct hs_walked_frame) + sizeof(uintptr_t) +
                          sizeof(struct hs_cached_frame) + 2 * sizeof(struct hs_stack_word));
}

struct hs_last_walk *hs_last_walk_open(void *memory, uint32_t most_frames) {
    struct hs_last_walk *last = memory;
    *last = (struct hs_last_walk){.most_frames = most_frames, .walked = (void *)(last + 1)};
    last->frames = (void *)(last->walked + most_frames);
    last->cached = (void *)(last->frames + most_frames);
    last->words = (void *)(last->cached + most_frames);
    last->window_copy = last->words + 2 * (size_t)most_frames;
    return last;
}

static struct hs_stack_word word_at(uintptr_t cfa, intptr_t words) {
    const uintptr_t *address = (const uintptr_t *)cfa + words;
    return (struct hs_stack_word){address, *address};
}

static void cache_frames(struct hs_last_walk *last, uint32_t depth,
                         const struct hs_walked_frame *walked) {
    static const uintptr_t zero;
    struct hs_cached_frame frame = {0};
    if (depth) frame = last->cached[depth - 1];
    for (; walked-- > last->walked; depth++) {
        // A frame's CFA is its caller's stack pointer. The outermost frame reads nothing.
        if (depth) last->words[frame.words++] = word_at(frame.sp, walked->rule.return_words);
        if (frame.needs_fp && walked->rule.fp_words) {
            last->words[frame.words++] = word_at(frame.sp, walked->rule.fp_words);
            frame.needs_fp = false;
        }
        frame.needs_fp |= walked->rule.kind == HS_RULE_FROM_FP;
        frame.sp = walked->sp;
        frame.fp = walked->fp;
        last->frames[depth] = walked->pc;
        last->cached[depth] = frame;
    }
    last->words[frame.words] = (struct hs_stack_word){&zero, 1};
    last->depth = depth;
}

void hs_last_walk_extend(struct hs_last_walk *last, uint32_t kept, uint32_t visited, bool is_plain,
                         struct hs_stack *stack) {
    stack->frames = last->frames;
    stack->depth = kept + visited;
    stack->python_count = 0;
    if (HS_LIKELY(is_plain)) {
        cache_frames(last, kept, last->walked + visited);
        return;
    }
    last->depth = 0;
    for (; visited--; kept++) {
        last->frames[kept] = last->walked[visited].pc;
        last->cached[kept].sp = last->walked[visited].sp;
    }
}
