#include "unwind/walk.h"

#include "unwind/modules.h"
#include "unwind/rules.h"
#include "unwind/step.h"

// A frame pointer farther than this from the stack pointer is taken for something else.
enum { MOST_GUESSED_FRAME_BYTES = 1 << 20, MOST_OWN_FRAMES = 16 };

struct walk {
    struct hs_registers registers;
    struct hs_window window;
    struct hs_stack *stack;
    uintptr_t slots; // of the rule cache
    uint32_t most_frames;
    bool lacked_registers; // a general step failed after short rules had lost track of registers
};

static void arrive(struct walk *walk, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    walk->registers.pc = pc;
    walk->registers.value[HS_SP] = sp;
    walk->registers.value[HS_FP] = fp;
    walk->registers.known = 1U << HS_SP | 1U << HS_FP;
}

static uintptr_t words(intptr_t count) {
    return (uintptr_t)count * sizeof(uintptr_t);
}

// The hot loop. Records frames and leaves them for as long as their rules are short and cached,
// and their words in the window.
static void follow_rules(struct walk *walk) {
    const uintptr_t slots = walk->slots;
    uintptr_t pc = walk->registers.pc, sp = walk->registers.value[HS_SP],
              fp = walk->registers.value[HS_FP];
    uintptr_t *first = walk->stack->frames + walk->stack->depth, *frame = first;
    uintptr_t *limit = walk->stack->frames + walk->most_frames;
    if (walk->window.range.bytes < sizeof(uintptr_t)) return;
    const uintptr_t start = walk->window.range.start,
                    last = walk->window.range.bytes - sizeof(uintptr_t);
    while (frame < limit) {
        union hs_rule rule = hs_rules_find(slots, pc);
        if (HS_UNLIKELY(rule.kind != HS_RULE_FROM_SP && rule.kind != HS_RULE_FROM_FP)) break;
        uintptr_t cfa =
            (rule.kind == HS_RULE_FROM_SP ? sp : fp) + (uintptr_t)(intptr_t)rule.cfa_bytes;
        uintptr_t return_at = cfa + words(rule.return_words), fp_at = cfa + words(rule.fp_words),
                  returns_to, saved_fp;
        if (HS_UNLIKELY(return_at - start > last || fp_at - start > last)) break;
        memcpy(&returns_to, (const void *)return_at, sizeof returns_to);
        memcpy(&saved_fp, (const void *)fp_at, sizeof saved_fp);
        if (HS_UNLIKELY(!returns_to)) break;
        *frame++ = pc;
        pc = returns_to - 1;
        sp = cfa;
        fp = rule.fp_words ? saved_fp : fp;
    }
    if (frame == first) return;
    walk->stack->depth += (uint32_t)(frame - first);
    arrive(walk, pc, sp, fp);
}

static enum hs_step apply(struct walk *walk, union hs_rule rule) {
    uintptr_t fp = walk->registers.value[HS_FP], returns_to;
    uintptr_t cfa = (rule.kind == HS_RULE_FROM_SP ? walk->registers.value[HS_SP] : fp) +
                    (uintptr_t)(intptr_t)rule.cfa_bytes;
    if (!hs_window_read(&walk->window, cfa + words(rule.return_words), &returns_to) ||
        (rule.fp_words && !hs_window_read(&walk->window, cfa + words(rule.fp_words), &fp)))
        return HS_STEP_FAILED;
    if (!returns_to) return HS_STEP_OUTERMOST;
    arrive(walk, returns_to - 1, cfa, fp);
    return HS_STEPPED;
}

// Code without tables is a JIT compiler's, which mostly keeps a frame pointer, or the loader's
// entry point, which calls constructors from the very top of the stack.
static enum hs_step guess(struct walk *walk) {
    uintptr_t sp = walk->registers.value[HS_SP], fp = walk->registers.value[HS_FP];
    if ((uintptr_t)__libc_stack_end - sp <= words(2)) return HS_STEP_OUTERMOST;
    if (fp % sizeof(uintptr_t) || fp - sp >= MOST_GUESSED_FRAME_BYTES) return HS_STEP_FAILED;
    const union hs_rule frame_record = {.kind = HS_RULE_FROM_FP,
                                        .return_words = -1,
                                        .fp_words = -2,
                                        .cfa_bytes = sizeof(struct hs_frame_record)};
    return apply(walk, frame_record) == HS_STEPPED ? HS_STEPPED : HS_STEP_FAILED;
}

// Records one frame and leaves it, whatever that takes.
static enum hs_step leave(struct walk *walk, bool keep_registers) {
    uintptr_t pc = walk->registers.pc;
    union hs_rule rule = hs_rules_find(walk->slots, pc);
    if (rule.kind == HS_RULE_NONE) rule = hs_rules_learn(pc);
    walk->stack->frames[walk->stack->depth++] = pc + (rule.kind == HS_RULE_PLANTED);
    if (rule.kind == HS_RULE_OUTERMOST || rule.kind == HS_RULE_PLANTED) return HS_STEP_OUTERMOST;
    if (rule.kind == HS_RULE_NO_TABLES) return guess(walk);
    if (rule.kind != HS_RULE_GENERAL && !keep_registers) return apply(walk, rule);
    enum hs_step step = hs_step(&walk->registers, &walk->window);
    walk->lacked_registers = step == HS_STEP_FAILED && !keep_registers;
    return step;
}

static void finish(struct walk *walk, bool keep_registers) {
    struct hs_stack *stack = walk->stack;
    enum hs_step step = HS_STEPPED;
    for (stack->depth = 0; step == HS_STEPPED; step = leave(walk, keep_registers)) {
        if (!keep_registers) follow_rules(walk);
        if (stack->depth == walk->most_frames) break;
    }
    stack->end = step == HS_STEPPED          ? HS_STACK_DEEP
                 : step == HS_STEP_OUTERMOST ? HS_STACK_WHOLE
                                             : HS_STACK_BROKEN;
}

// Some frame finds its CFA through another register than the two that short rules follow. Start
// again from here, where all are known, and take general steps all the way.
HS_COLD static void walk_with_all_registers(struct walk *walk, const struct hs_caller *caller) {
    hs_registers_here(&walk->registers);
    for (int i = 0; i < MOST_OWN_FRAMES && hs_step(&walk->registers, &walk->window) == HS_STEPPED;
         i++) {
        if (walk->registers.value[HS_SP] != caller->sp) continue;
        finish(walk, true);
        return;
    }
}

static void walk_from(struct walk *walk, const struct hs_caller *caller, uintptr_t slots) {
    walk->slots = slots;
    walk->lacked_registers = false;
    arrive(walk, caller->record->return_address - 1, caller->sp, caller->record->fp);
    finish(walk, false);
    if (HS_UNLIKELY(walk->lacked_registers)) walk_with_all_registers(walk, caller);
}

void hs_walk(struct hs_own_stack *own, const struct hs_caller *caller, uint32_t most_frames,
             struct hs_stack *stack) {
    uintptr_t sp = (uintptr_t)caller->record;
    if (HS_UNLIKELY(!hs_range_holds_word(own->known, sp))) hs_own_stack_reach(own, sp);
    struct walk walk;
    walk.window = (struct hs_window){own->known, own};
    walk.stack = stack;
    walk.most_frames = most_frames;
    stack->generation = hs_modules_generation();
    walk_from(&walk, caller, hs_rules_begin(stack->generation));
    // An unload in the middle of a walk clears the cache under it.
    if (HS_UNLIKELY(stack->generation != hs_modules_generation()))
        walk_from(&walk, caller, hs_rules_none());
}

void hs_walk_open(size_t budget_bytes) {
    hs_rules_open(budget_bytes);
}

void hs_walk_after_fork(void) {
    hs_modules_after_fork();
    hs_rules_after_fork();
}
