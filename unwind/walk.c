#include "unwind/walk.h"

#include "unwind/dwarf/step.h"
#include "unwind/elf/modules.h"
#include "unwind/libunwind/step.h"

// A frame pointer farther than this from the stack pointer is taken for something else.
enum { MOST_GUESSED_FRAME_BYTES = 1 << 20, MOST_OWN_FRAMES = 16 };

struct walk {
    struct hs_last_walk *last;
    uintptr_t slots;  // of the rule cache
    uint32_t visited; // frames so far
    uint32_t kept;    // the last walk's frames that this walk may yet join, or has joined
    enum hs_stack_end end;
    bool is_plain;         // fit to be kept
    bool lacked_registers; // a general step failed after short rules had lost track of registers
    struct hs_window window;
    struct hs_registers registers;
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

// Whether this frame is on the part of the last walk that still holds. Passes the frames below it.
static inline bool joins_last_walk(const struct hs_last_walk *last, uint32_t *kept, uintptr_t pc,
                                   uintptr_t sp, uintptr_t fp) {
    for (; *kept && last->cached[*kept - 1].sp <= sp; --*kept) {
        const struct hs_cached_frame *cached = &last->cached[*kept - 1];
        if (cached->sp == sp && last->frames[*kept - 1] == pc &&
            (!cached->needs_fp || cached->fp == fp))
            return true;
    }
    return false;
}

// The hot loop. Visits frames for as long as their rules are short and cached, and they climb the
// thread's own stack, where `sp` must be. Returns true if it joins the last walk.
static inline bool follow_rules(struct walk *walk, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    const struct hs_last_walk *last = walk->last;
    const uintptr_t slots = walk->slots,
                    top = walk->window.own->known.start + walk->window.own->known.bytes;
    struct hs_walked_frame *frame = last->walked + walk->visited,
                           *limit = last->walked + last->most_frames;
    uint32_t kept = walk->kept;
    bool joined;
    while (!(joined = joins_last_walk(last, &kept, pc, sp, fp)) && frame < limit) {
        union hs_rule rule = hs_rules_find(slots, pc);
        uintptr_t cfa = (uintptr_t)(intptr_t)rule.cfa_bytes;
        if (HS_LIKELY(rule.kind == HS_RULE_FROM_SP)) {
            cfa += sp; // such a rule's words are all between sp and the CFA
        } else {
            cfa += fp;
            if (rule.kind != HS_RULE_FROM_FP || cfa > top || cfa <= sp ||
                cfa + words(rule.fp_words) < sp || cfa + words(rule.return_words) < sp ||
                cfa % sizeof(uintptr_t))
                break;
        }
        if (HS_UNLIKELY(cfa >= top)) break;
        uintptr_t returns_to = ((const uintptr_t *)cfa)[rule.return_words];
        if (HS_UNLIKELY(!returns_to)) break;
        *frame++ = (struct hs_walked_frame){pc, sp, fp, rule};
        uintptr_t saved_fp = ((const uintptr_t *)cfa)[rule.fp_words];
        fp = rule.fp_words ? saved_fp : fp;
        pc = hs_plain_address(returns_to) - 1;
        sp = cfa;
    }
    walk->kept = kept;
    if (!joined && frame != last->walked + walk->visited) arrive(walk, pc, sp, fp);
    walk->visited = (uint32_t)(frame - last->walked);
    return joined;
}

static bool is_on_own_stack(const struct walk *walk, uintptr_t address) {
    return hs_range_holds_word(walk->window.own->known, address) &&
           address % sizeof(uintptr_t) == 0;
}

static enum hs_step apply(struct walk *walk, union hs_rule rule) {
    uintptr_t sp = walk->registers.value[HS_SP], fp = walk->registers.value[HS_FP], returns_to;
    uintptr_t cfa = (rule.kind == HS_RULE_FROM_SP ? sp : fp) + (uintptr_t)(intptr_t)rule.cfa_bytes;
    uintptr_t return_at = cfa + words(rule.return_words), fp_at = cfa + words(rule.fp_words);
    if (!hs_window_read(&walk->window, return_at, &returns_to) ||
        (rule.fp_words && !hs_window_read(&walk->window, fp_at, &fp)))
        return HS_STEP_FAILED;
    walk->is_plain &=
        returns_to && cfa > sp && is_on_own_stack(walk, return_at) && is_on_own_stack(walk, fp_at);
    if (!returns_to) return HS_STEP_OUTERMOST;
    arrive(walk, hs_plain_address(returns_to) - 1, cfa, fp);
    return HS_STEPPED;
}

static bool is_signal_return(struct walk *walk) {
    if (!HS_BARE_SIGNAL_RETURN) return false;
    uintptr_t address = walk->registers.pc + 1, first, second;
    // Two aligned words hold the eight bytes of code, wherever they start.
    uintptr_t aligned = address & -words(1), shift = 8 * (address - aligned);
    if (!hs_window_read(&walk->window, aligned, &first)) return false;
    if (shift && hs_window_read(&walk->window, aligned + words(1), &second))
        first = first >> shift | second << (64 - shift);
    return first == HS_BARE_SIGNAL_RETURN;
}

static enum hs_step leave_signal_frame(struct walk *walk) {
    struct hs_registers *registers = &walk->registers;
    uintptr_t saved = registers->value[HS_SP] + HS_SIGNAL_REGISTERS;
    registers->known = UINT32_MAX;
    for (int i = 0; i < HS_REGISTERS; i++)
        if (!hs_window_read(&walk->window, saved + words(i), &registers->value[i]))
            return HS_STEP_FAILED;
    return hs_window_read(&walk->window, saved + words(HS_REGISTERS), &registers->pc)
               ? HS_STEPPED
               : HS_STEP_FAILED;
}

static union hs_rule rule_here(const struct walk *walk) {
    union hs_rule rule = hs_rules_find(walk->slots, walk->registers.pc);
    return rule.kind == HS_RULE_NONE ? hs_rules_compute(walk->registers.pc) : rule;
}

// Where a frame record may lie anywhere in its frame, it does not tell the caller's stack pointer.
// But the caller's rule says where its own record lies, and fp points there.
static void recover_sp(struct walk *walk) {
    union hs_rule rule = rule_here(walk);
    if (rule.kind == HS_RULE_FROM_SP && rule.fp_words)
        walk->registers.value[HS_SP] = walk->registers.value[HS_FP] - words(rule.fp_words) -
                                       (uintptr_t)(intptr_t)rule.cfa_bytes;
}

// Code without tables is a JIT compiler's, which mostly keeps a frame pointer, or the loader's
// entry point, which calls constructors from the very top of the stack.
static enum hs_step guess(struct walk *walk) {
    uintptr_t sp = walk->registers.value[HS_SP], fp = walk->registers.value[HS_FP];
    if ((uintptr_t)__libc_stack_end - sp <= words(2)) return HS_STEP_OUTERMOST;
    walk->is_plain = false;
    if (is_signal_return(walk)) return leave_signal_frame(walk);
    if (fp % sizeof(uintptr_t) || fp - sp >= MOST_GUESSED_FRAME_BYTES) return HS_STEP_FAILED;
    const union hs_rule frame_record = {.kind = HS_RULE_FROM_FP,
                                        .return_words = -1,
                                        .fp_words = -2,
                                        .cfa_bytes = sizeof(struct hs_frame_record)};
    if (apply(walk, frame_record) != HS_STEPPED) return HS_STEP_FAILED;
    if (!HS_RECORD_TOPS_FRAME) recover_sp(walk);
    return HS_STEPPED;
}

// Visits one frame and leaves it, whatever that takes.
static enum hs_step leave(struct walk *walk, bool keep_registers) {
    const struct hs_registers *registers = &walk->registers;
    union hs_rule rule = rule_here(walk);
    walk->last->walked[walk->visited++] =
        (struct hs_walked_frame){registers->pc + (rule.kind == HS_RULE_FIBER_ENTRY),
                                 registers->value[HS_SP], registers->value[HS_FP], rule};
    if (rule.kind == HS_RULE_OUTERMOST || rule.kind == HS_RULE_FIBER_ENTRY)
        return HS_STEP_OUTERMOST;
    if (rule.kind == HS_RULE_NO_TABLES) return guess(walk);
    if (rule.kind != HS_RULE_GENERAL && !keep_registers) return apply(walk, rule);
    walk->is_plain = false;
    enum hs_step step = hs_step(&walk->registers, &walk->window);
    walk->lacked_registers = step == HS_STEP_FAILED && !keep_registers;
    return step;
}

static void end_with(struct walk *walk, enum hs_step step) {
    walk->kept = 0;
    if (step == HS_STEP_OUTERMOST) return;
    walk->end = step == HS_STEPPED ? HS_STACK_DEEP : HS_STACK_BROKEN;
    walk->is_plain = false;
}

static void finish(struct walk *walk, bool keep_registers) {
    const struct hs_registers *registers = &walk->registers;
    enum hs_step step = HS_STEPPED;
    for (walk->end = HS_STACK_WHOLE; step == HS_STEPPED; step = leave(walk, keep_registers)) {
        if (!keep_registers && is_on_own_stack(walk, registers->value[HS_SP]) &&
            follow_rules(walk, registers->pc, registers->value[HS_SP], registers->value[HS_FP]))
            return;
        if (walk->visited == walk->last->most_frames) break;
    }
    end_with(walk, step);
}

// Some frame finds its CFA through another register than the two that short rules follow. Start
// again from here, where all are known, and take general steps all the way.
HS_COLD static void walk_with_all_registers(struct walk *walk, const struct hs_caller *caller) {
    hs_registers_here(&walk->registers);
    for (int i = 0; i < MOST_OWN_FRAMES && hs_step(&walk->registers, &walk->window) == HS_STEPPED;
         i++) {
        if (walk->registers.value[HS_SP] != caller->sp) continue;
        walk->visited = 0;
        finish(walk, true);
        return;
    }
}

// Visits one frame and leaves it. Where there are no tables, both unwinders do the same.
static enum hs_step leave_with_libunwind(struct walk *walk) {
    struct hs_registers *registers = &walk->registers;
    struct hs_walked_frame *frame = &walk->last->walked[walk->visited++];
    *frame = (struct hs_walked_frame){
        registers->pc, registers->value[HS_SP], registers->value[HS_FP], {.kind = HS_RULE_GENERAL}};
    enum hs_step step = hs_libunwind_step(registers, &walk->window);
    if (step != HS_STEP_NO_TABLES) return step;
    if (rule_here(walk).kind != HS_RULE_FIBER_ENTRY) return guess(walk);
    frame->pc++;
    return HS_STEP_OUTERMOST;
}

// No walk is plain while libunwind is wanted, so none is kept, joined or put in a memo. It starts
// from here, where all registers are known.
HS_COLD static bool walk_with_libunwind(struct walk *walk, const struct hs_caller *caller) {
    uint64_t signals;
    walk->is_plain = false;
    if (!hs_libunwind_begin(&signals)) return false;
    hs_registers_here(&walk->registers);
    for (int i = 0; walk->registers.value[HS_SP] != caller->sp; i++)
        if (i == MOST_OWN_FRAMES ||
            hs_libunwind_step(&walk->registers, &walk->window) != HS_STEPPED)
            arrive(walk, hs_plain_address(caller->record->return_address) - 1, caller->sp,
                   caller->record->fp);
    enum hs_step step = HS_STEPPED;
    for (walk->visited = 0; step == HS_STEPPED && walk->visited < walk->last->most_frames;)
        step = leave_with_libunwind(walk);
    hs_libunwind_end(signals);
    end_with(walk, step);
    return true;
}

static void start(struct walk *walk, const struct hs_caller *caller, uintptr_t slots,
                  uint32_t kept) {
    walk->slots = slots;
    walk->visited = 0;
    walk->kept = kept;
    walk->end = HS_STACK_WHOLE;
    walk->is_plain = true;
    walk->lacked_registers = false;
    arrive(walk, hs_plain_address(caller->record->return_address) - 1, caller->sp,
           caller->record->fp);
}

__attribute__((noinline)) static void go_on(struct walk *walk, const struct hs_caller *caller) {
    walk->window.copy = walk->last->window_copy;
    hs_window_open(&walk->window, (uintptr_t)caller->record);
    if (HS_UNLIKELY(HS_LOAD(hs_libunwind_wanted, RELAXED)) && walk_with_libunwind(walk, caller))
        return;
    finish(walk, false);
    if (HS_UNLIKELY(walk->lacked_registers)) walk_with_all_registers(walk, caller);
}

__attribute__((noinline)) void hs_walk(struct hs_own_stack *own, struct hs_last_walk *last,
                                       const struct hs_caller *caller, struct hs_stack *stack) {
    uint32_t generation = stack->generation = hs_modules_generation();
    struct walk walk;
    walk.last = last;
    walk.window.own = own;
    start(&walk, caller, hs_rules_begin(generation),
          last->generation == generation ? hs_last_walk_check(last) : 0);
    last->generation = generation;
    stack->has_new_frames = !is_on_own_stack(&walk, caller->sp) ||
                            !follow_rules(&walk, walk.registers.pc, caller->sp, caller->record->fp);
    if (stack->has_new_frames) go_on(&walk, caller);
    // An unload in the middle of a walk clears the cache under it. A joined stack may be too deep.
    bool is_void = generation != hs_modules_generation();
    if (HS_UNLIKELY(is_void || walk.visited + walk.kept > last->most_frames)) {
        start(&walk, caller, is_void ? hs_rules_none() : walk.slots, 0);
        go_on(&walk, caller);
    }
    stack->end = walk.end;
    stack->is_saved = false;
    hs_last_walk_extend(last, walk.kept, walk.visited, walk.is_plain, stack);
}

void hs_walk_open(size_t budget_bytes, struct hs_free_watch watch) {
    hs_modules_open(watch);
    hs_rules_open(budget_bytes);
}

void hs_walk_recover(void) {
    hs_modules_recover();
    hs_rules_recover();
}

void hs_walk_after_fork(void) {
    hs_modules_after_fork();
    hs_rules_after_fork();
    hs_libunwind_after_fork();
}
