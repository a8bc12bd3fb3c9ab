// Scans processes whose heaps are seeded random graphs. GRAPH_SEEDS and MEMCHECK_SEEDS ask for
// more.
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static json_t *scan_of_seed(int seed) {
    return parse_json(shell_ok("coproc HOST { exec $HOSTS/scan_graph %d; }; "
                               "read -r truth <&${HOST[0]} && echo \"$truth\" >truth && "
                               "$HEAPSIEVE scan $HOST_PID --format json",
                               seed));
}

static double retained_by(json_t *scan, const char *kind, const char *name) {
    double bytes = 0;
    size_t i;
    json_t *root;
    json_array_foreach(value_at(scan, "roots"), i, root) {
        if (strcmp(string_at(root, "kind"), kind) == 0 && strstr(string_at(root, "name"), name))
            bytes += number_at(root, "retained_bytes");
    }
    return bytes;
}

START_TEST(a_scan_agrees_with_the_programs_own_count) {
    json_t *scan = scan_of_seed(_i), *truth = parse_json(read_file("truth"));
    ck_assert_double_eq(number_at(scan, "lost.bytes"), number_at(truth, "lost.bytes"));
    ck_assert_double_eq(number_at(scan, "lost.count"), number_at(truth, "lost.count"));
    double retained[8];
    for (int i = 0; i < 8; i++) retained[i] = number_at(truth, formatted("retained.%d", i));
    for (int i = 0; i < 4; i++)
        ck_assert_double_eq(retained_by(scan, "global", formatted("global_%d", i)), retained[i]);
    ck_assert_double_eq(retained_by(scan, "tls", "thread_slots"), retained[4] + retained[5]);
    ck_assert_double_eq(retained_by(scan, "stack", "hold"), retained[6] + retained[7]);
}
END_TEST

// Which block of a cycle is the direct one depends on addresses, so only the sums are compared.
START_TEST(a_scan_agrees_with_memcheck) {
    json_t *scan = scan_of_seed(_i);
    json_t *memcheck = parse_json(shell_ok(
        "valgrind --undef-value-errors=no --log-file=log $HOSTS/scan_graph %d >/dev/null && "
        "tr -d , <log | awk '/(definitely|indirectly) lost:/ { n++; b += $4; c += $7 } "
        "END { print \"[\" b \",\" c \"]\"; exit n != 2 }'",
        _i));
    ck_assert_double_eq(number_at(scan, "lost.bytes"), number_at(memcheck, "0"));
    ck_assert_double_eq(number_at(scan, "lost.count"), number_at(memcheck, "1"));
}
END_TEST

static int seeds(const char *variable, int usual) {
    const char *text = getenv(variable);
    return text ? atoi(text) : usual;
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_scan_agrees_with_the_programs_own_count, 0,
                        seeds("GRAPH_SEEDS", 8));
    tcase_add_loop_test(tests, a_scan_agrees_with_memcheck, 0, seeds("MEMCHECK_SEEDS", 2));
}
