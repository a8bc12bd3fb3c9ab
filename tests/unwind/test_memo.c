#include "tests/support/profiling.h"
#include "unwind/cache/memo.h"

static struct hs_memo memo;

static uint32_t recall(struct hs_stack stack) {
    return hs_memo_get_hashed(&memo, hs_memo_hash(&stack));
}

START_TEST(a_hashed_stack_is_told_from_any_other_and_forgotten_with_the_rest) {
    uintptr_t frames[] = {0x1000, 0x2000, HS_PYTHON_FRAME | 1, 0x3000, HS_PYTHON_FRAME | 2};
    const struct hs_stack stack = {.frames = frames, .depth = 5, .end = HS_STACK_WHOLE};
    ck_assert_uint_eq(recall(stack), 0);
    hs_memo_put_hashed(&memo, hs_memo_hash(&stack), 7);
    for (uint32_t i = 0; i < stack.depth; i++) {
        frames[i]++;
        ck_assert_uint_eq(recall(stack), 0);
        frames[i]--;
    }
    struct hs_stack shorter = stack, cut = stack, later = stack;
    shorter.depth--;
    cut.end = HS_STACK_DEEP;
    later.generation++;
    ck_assert_uint_eq(recall(shorter) + recall(cut) + recall(later), 0);
    ck_assert_uint_eq(recall(stack), 7);
    hs_memo_clear(&memo);
    ck_assert_uint_eq(recall(stack), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_hashed_stack_is_told_from_any_other_and_forgotten_with_the_rest);
}
