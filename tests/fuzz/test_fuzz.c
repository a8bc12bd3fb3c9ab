// A short, seeded run of each fuzz target. `make fuzz` runs them for longer.
#include "tests/support/support.h"

static const char *const runs[] = {"profile -runs=1000", "text -runs=20000", "unwind -runs=100000",
                                   "heap -runs=100", "core -runs=500"};

START_TEST(no_input_breaks_a_parser) {
    struct outcome outcome =
        shell("$SOURCE/tests/fuzz/run $BUILD %s -seed=1 -verbosity=0", runs[_i]);
    ck_assert_msg(outcome.status == 0, "%.3000s", outcome.err);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, no_input_breaks_a_parser, 0, sizeof runs / sizeof *runs);
}
