#include "unwind/cache/rules.h"

#include "sampler/os/lock.h"
#include "unwind/dwarf/cfi.h"
#include "unwind/python/interpreter.h"

static struct hs_lock lock;
static struct hs_budget budget;
static struct hs_table cache = {.budget = &budget, .shared = true};
static uint32_t cached_generation;

void hs_rules_open(size_t budget_bytes) {
    budget.left_bytes = budget_bytes / 2; // outgrown slots keep as much address space again
}

HS_COLD static bool renew(uint32_t generation) {
    if (!hs_try_lock(&lock)) return false;
    if ((int32_t)(generation - cached_generation) > 0) {
        hs_table_clear(&cache);
        HS_STORE(cached_generation, generation, RELEASE); // pairs with hs_rules_begin
    }
    hs_unlock(&lock);
    return true;
}

uintptr_t hs_rules_none(void) {
    static _Alignas(64) struct hs_slot two_empty_slots[2];
    return (uintptr_t)two_empty_slots | 63;
}

uintptr_t hs_rules_begin(uint32_t generation) {
    bool current =
        HS_LIKELY(HS_LOAD(cached_generation, ACQUIRE) == generation) || renew(generation);
    uintptr_t slots = HS_LOAD(cache.slots, ACQUIRE);
    return current && slots ? slots : hs_rules_none();
}

static bool in_words(struct hs_place place, int32_t most_words, int32_t *words) {
    *words = place.operand / (int32_t)sizeof(uintptr_t);
    return place.how == HS_AT_OFFSET && place.operand % (int32_t)sizeof(uintptr_t) == 0 &&
           *words < 0 && *words >= -most_words;
}

static union hs_rule condense(const struct hs_function *function, const struct hs_row *row) {
    struct hs_place return_place = row->place[function->return_column];
    if (return_place.how == HS_UNDEFINED) return (union hs_rule){.kind = HS_RULE_OUTERMOST};
    int32_t return_words, fp_words = 0;
    if (function->is_signal_frame || row->cfa.how != HS_IN_REGISTER ||
        (row->cfa.operand != HS_SP && row->cfa.operand != HS_FP) ||
        row->place[HS_SP].how != HS_UNCHANGED || !in_words(return_place, INT8_MAX, &return_words) ||
        (row->place[HS_FP].how != HS_UNCHANGED &&
         !in_words(row->place[HS_FP], INT16_MAX, &fp_words)))
        return (union hs_rule){.kind = HS_RULE_GENERAL};
    // The hot loop counts on this, which fails only in an epilogue that a signal has interrupted.
    int32_t lowest_words = return_words < fp_words ? return_words : fp_words;
    if (row->cfa.operand == HS_SP && (row->cfa_offset % (int32_t)sizeof(uintptr_t) ||
                                      row->cfa_offset / (int32_t)sizeof(uintptr_t) < -lowest_words))
        return (union hs_rule){.kind = HS_RULE_GENERAL};
    return (union hs_rule){.kind = row->cfa.operand == HS_SP ? HS_RULE_FROM_SP : HS_RULE_FROM_FP,
                           .return_words = (int8_t)return_words,
                           .fp_words = (int16_t)fp_words,
                           .cfa_bytes = row->cfa_offset};
}

static union hs_rule work_out(const struct hs_image *image, uintptr_t pc) {
    struct hs_function function;
    struct hs_row row;
    if (!hs_function_at(image, pc, &function)) {
        bool is_fiber_entry = hs_function_at(image, pc + 1, &function) && function.start == pc + 1;
        return (union hs_rule){.kind = is_fiber_entry ? HS_RULE_FIBER_ENTRY : HS_RULE_NO_TABLES};
    }
    return hs_row_at(&function, pc, &row) ? condense(&function, &row)
                                          : (union hs_rule){.kind = HS_RULE_NO_TABLES};
}

HS_FLAT __attribute__((noinline)) union hs_rule hs_rules_compute(uintptr_t pc) {
    struct hs_image image;
    if (!hs_image_at(pc, &image)) return (union hs_rule){.kind = HS_RULE_NO_TABLES};
    hs_python_consider(&image);
    union hs_rule rule = work_out(&image, pc);
    if (hs_modules_watch(&image) && hs_try_lock(&lock)) {
        hs_table_put(&cache, pc, rule.word);
        hs_unlock(&lock);
    }
    return rule;
}

void hs_rules_recover(void) {
    if (hs_lock_is_mine(&lock)) hs_unlock(&lock);
}

void hs_rules_after_fork(void) {
    if (hs_lock_reset(&lock)) cache.slots = cache.entries = 0;
}
