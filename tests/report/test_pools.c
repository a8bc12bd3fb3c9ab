// Pool allocators that no list names: when they are passed over, and that every command agrees.
#include "report/base/memory.h"
#include "tests/support/support.h"

#include <string.h>

#define UNDO "--blame-pools"

static void record(const char *name, const char *flags) {
    shell_ok("gcc %s $SOURCE/tests/report/sources/pool.c -o app && "
             "$HEAPSIEVE run --interval exact -o %s ./app",
             flags, name);
}

static char *top_row(const char *arguments) {
    return shell_ok("$HEAPSIEVE report %s | grep -A1 ^share | tail -1", arguments);
}

// On one line.
static char *output_of(const char *arguments) {
    return shell_ok("$HEAPSIEVE %s | tr -s ' \\n' ' '", arguments);
}

static const struct {
    const char *flags, *row, *notice;
} shapes[] = {
    {"-g", " use_0  pool.c", "grab has 100% of the allocated bytes and 8 callers"},
    {"-g -DLAYER=arena_take", " use_0  pool.c", "grab < arena_take has 100%"},
    {"-s", "30%", "8 callers"},
    {"-s -DCALLERS=4 -DLAYER=take", "50%", "4 callers"},
    {"-g -DCALLERS=7", " grab  pool.c", NULL},
    {"-g -DLAYER=remember", " grab  pool.c", NULL},
    {"-s -DCALLERS=3", "100%", NULL},
};

START_TEST(a_pool_has_most_bytes_and_many_callers) {
    record("p", shapes[_i].flags);
    assert_contains(top_row("p"), shapes[_i].row);
    if (shapes[_i].notice)
        assert_contains(output_of("report p"), shapes[_i].notice);
    else
        assert_lacks(output_of("report p"), UNDO);
    assert_contains(top_row("p " UNDO), "100%");
    assert_lacks(output_of("report p " UNDO), "pool allocator");
}
END_TEST

START_TEST(every_command_agrees_and_says_so) {
    record("p", "-g");
    static const char *const commands[] = {"report p --view total", "report p --focus use_0",
                                           "report p --by line", "leaks p"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(output_of(commands[i]), UNDO);
        assert_lacks(output_of(commands[i]), "grab pool.c");
        assert_contains(output_of(formatted("%s " UNDO, commands[i])), "grab pool.c");
    }
    assert_contains(output_of("report p --format html"), "taken for a pool allocator");
    assert_lacks(output_of("report p --format html " UNDO), "taken for a pool allocator");
    assert_contains(shell_ok("$HEAPSIEVE run --interval exact -o q ./app 2>&1"), "use_0  pool.c");
    shell_ok("cmp <($HEAPSIEVE report p --format json) <($HEAPSIEVE report p --format json " UNDO
             ")");
}
END_TEST

START_TEST(top_agrees) {
    record("p", "-g");
    shell_ok("mkfifo ready; HEAPSIEVE_INTERVAL=exact LD_PRELOAD=$LIBRARY ./app . >ready & "
             "trap 'kill $!' EXIT; read -n1 <ready; $HEAPSIEVE top -d 0.1 $! >passed && "
             "$HEAPSIEVE top -d 0.1 " UNDO " $! >blamed");
    assert_contains(read_file("passed"), "use_0  pool.c");
    assert_contains(read_file("passed"), UNDO);
    assert_contains(read_file("blamed"), "grab  pool.c");
}
END_TEST

// It leaks 62.5 MiB, and no one caller more than 19.
START_TEST(a_leak_that_is_taken_for_a_pool_still_fails_its_gate) {
    record("p", "-g");
    ck_assert_int_eq(shell("$HEAPSIEVE leaks p --fail-above 50M").status, 1);
    ck_assert_int_eq(shell("$HEAPSIEVE leaks p --fail-above 50M " UNDO).status, 1);
    ck_assert_int_eq(shell("$HEAPSIEVE leaks p --fail-above 70M").status, 0);
}
END_TEST

START_TEST(diff_makes_one_choice_for_both_sides) {
    shell_ok("mkdir few many; for n in few:7 many:8; do "
             "gcc -g -DCALLERS=${n#*:} $SOURCE/tests/report/sources/pool.c -o ${n%%:*}/app && "
             "$HEAPSIEVE run --interval exact -o ${n%%:*}.heap ${n%%:*}/app; done");
    static const char *const orders[] = {"diff few.heap many.heap", "diff many.heap few.heap"};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        char *text = output_of(orders[i]);
        assert_contains(text, UNDO);
        assert_contains(text, "use_7");
        assert_lacks(text, "use_0");
        assert_lacks(text, "grab pool.c");
    }
    assert_contains(output_of("diff few.heap many.heap " UNDO), "grab pool.c");
}
END_TEST

START_TEST(diff_passes_over_an_address_only_in_one_build) {
    record("p", "-s");
    record("q", "-s");
    assert_contains(output_of("diff p q"), UNDO);
    record("r", "-s -DCALLERS=3");
    assert_lacks(output_of("diff p r"), UNDO);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, diff_passes_over_an_address_only_in_one_build);
    add_rows(tests, a_pool_has_most_bytes_and_many_callers, COUNT_OF(shapes), shapes[_i].flags);
    tcase_add_test(tests, every_command_agrees_and_says_so);
    tcase_add_test(tests, top_agrees);
    tcase_add_test(tests, a_leak_that_is_taken_for_a_pool_still_fails_its_gate);
    tcase_add_test(tests, diff_makes_one_choice_for_both_sides);
}
