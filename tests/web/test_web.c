// The HTML page and the SVG flame graph. Each scenario of scenarios.py is a test.
#include "tests/support/support.h"

static const char *const scenarios[] = {"figures",       "mouse",    "keyboard",   "hostile",
                                        "empty_and_old", "suspects", "still_image"};

START_TEST(scenario_passes) {
    shell_ok("PYTHONPATH=$SOURCE/scripts python3 -B $SOURCE/tests/web/scenarios.py %s",
             scenarios[_i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, scenario_passes, 0, sizeof scenarios / sizeof *scenarios);
}
