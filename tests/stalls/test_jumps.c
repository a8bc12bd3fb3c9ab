// After a jump out of the library, every thread is sampled again.
#include "tests/support/profiling.h"

#include <stdlib.h>

// At this interval, the host's blocks are as good as certain to be sampled.
#define SAMPLED "HEAPSIEVE_INTERVAL=4096 HEAPSIEVE_SEED=1"

static void assert_sampled_again(const char *settings, const char *mode, int least_jumps) {
    struct outcome outcome =
        run_profiled(0, settings, formatted("$BUILD/tests/stalls/host_jumping %s", mode));
    ck_assert_msg(outcome.status == 0, "status %d: %s", outcome.status, outcome.err);
    int jumps = atoi(outcome.out);
    json_t *report = report_of("profiles");
    assert_sum(report, "same_thread", "total.samples", jumps);
    assert_sum(report, "other_thread", "total.samples", jumps);
    ck_assert_int_ge(jumps, least_jumps);
}

START_TEST(a_pools_allocator_may_jump) {
    assert_sampled_again(_i ? EXACT : SAMPLED, "from_a_pool", 4);
}
END_TEST

#ifdef __x86_64__
START_TEST(a_handler_may_jump_from_any_instruction) {
    assert_sampled_again(_i ? EXACT : SAMPLED, "from_each_instruction", 200);
}
END_TEST
#endif

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_pools_allocator_may_jump, 0, 2);
#ifdef __x86_64__
    tcase_add_loop_test(tests, a_handler_may_jump_from_any_instruction, 0, 2);
#endif
}
