// A thread's first samples may be on a fiber, and a forked child's on a new thread.
#include "tests/hazards/hazard.h"

#define ORDERS "$BUILD/tests/mixed/orders "

static const struct hazard fibers[] = {
    {ORDERS "fiber_first", .marks = 1},
    {ORDERS "fiber_below_thread", .marks = 1},
    {ORDERS "fiber_below_guardless_thread", .marks = 1},
};
HAZARD_TEST(a_fibers_stack_may_be_unmapped, fibers)

START_TEST(a_fibers_stack_may_be_unmapped_at_default_settings) {
    json_t *report = assert_unharmed(&fibers[_i], "", "");
    ck_assert_double_gt(sum_under(report, "churn", "total.bytes"), 0);
}
END_TEST

static const struct hazard child = {ORDERS "thread_first_in_child", .marks = 4};

START_TEST(a_childs_first_allocation_may_be_a_new_threads) {
    assert_hazard(&child, allocators[_i]);
}
END_TEST

START_TEST(a_childs_first_allocation_may_be_a_new_threads_at_default_settings) {
    assert_unharmed(&child, "", "");
    ck_assert_int_eq(count_lines(shell_ok("ls profiles")), 2);
}
END_TEST

START_TEST(a_handler_may_jump_out_of_the_first_allocation) {
    ck_assert_int_eq(run_profiled(0, "", ORDERS "jump_from_first_allocation").status, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_handler_may_jump_out_of_the_first_allocation);
    add_hazard_test(tests, a_fibers_stack_may_be_unmapped, fibers);
    add_rows(tests, a_fibers_stack_may_be_unmapped_at_default_settings,
             sizeof fibers / sizeof *fibers, hazard_name(&fibers[_i], 0));
    add_allocator_rows(tests, a_childs_first_allocation_may_be_a_new_threads);
    tcase_add_test(tests, a_childs_first_allocation_may_be_a_new_threads_at_default_settings);
}
