// Each machine's command reads what the other's wrote. $BUILD is the other machine's.
#include "tests/support/profiling.h"

START_TEST(a_snapshot_reads_the_same_on_both_machines) {
    const char *maker = _i ? "$BUILD" : BUILD_DIR;
    shell_ok(EXACT
             " HEAPSIEVE_OUTPUT=raw.heap LD_PRELOAD=%s/libheapsieve.so %s/tests/hosts/known peak &&"
             "%s/heapsieve snapshot raw.heap -o made.heap",
             maker, maker, maker);
    char *here = shell_ok("$HEAPSIEVE report --format json made.heap");
    ck_assert(json_equal(parse_json(here),
                         parse_json(shell_ok("$BUILD/heapsieve report --format json made.heap"))));
    assert_sum(parse_json(here), "at_peak", "peak.bytes", 100000);
    ck_assert_str_eq(shell_ok("$HEAPSIEVE report made.heap"),
                     shell_ok("$BUILD/heapsieve report made.heap"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_snapshot_reads_the_same_on_both_machines, 0, 2);
}
