// Each blind spot has its notice, and the same host without the cause has none.
#include "tests/hazards/hazard.h"

#define BEHIND(library) EXACT " LD_PRELOAD=\"$LIBRARY " library "\""
#define SIMPLE "$PLUGINS/simple_allocator.so"

static const struct {
    const char *command, *blind, *seeing, *notice;
} cases[] = {
    {"$HOSTS/lifecycle plain", "LD_PRELOAD=\"libjemalloc.so.2 $LIBRARY\"",
     BEHIND("libjemalloc.so.2"), "libjemalloc.so.2 provides malloc ahead"},
    {"$HOSTS/own_api extended", BEHIND("libjemalloc.so.2"), EXACT, "libheapsieve-jemalloc.so"},
    {"$HOSTS/own_api prefixed", BEHIND("libtcmalloc_minimal.so.4"), EXACT, "tc_malloc"},
    {"$HOSTS/own_api prefixed", BEHIND("libmimalloc.so.2"), EXACT, "mi_malloc"},
    {"/usr/bin/python3 -S -c pass", "PYTHONMALLOC=", "PYTHONMALLOC=malloc", "PYTHONMALLOC=malloc"},
    {"$HOSTS/lifecycle plain", EXACT " HEAPSIEVE_DEPTH=2", EXACT, "cut at 2 frames"},
    {"$HOSTS/allocating zeroed", BEHIND(SIMPLE) " " SAMPLED, BEHIND(SIMPLE), "counted twice"},
};

START_TEST(a_notice_comes_and_goes_with_its_cause) {
    assert_contains(notices_of(profile_of(0, cases[_i].blind, cases[_i].command)),
                    cases[_i].notice);
    ck_assert_str_eq(notices_of(profile_of(0, cases[_i].seeing, cases[_i].command)), "");
}
END_TEST

START_TEST(exact_mode_counts_a_calloc_that_calls_malloc_once) {
    assert_sum(profile_of(0, BEHIND(SIMPLE), "$HOSTS/allocating zeroed"), "zeroed", "total.bytes",
               1000000);
}
END_TEST

START_TEST(an_allocator_in_the_program_is_noticed) {
    assert_contains(notices_of(profile_of(0, EXACT, "$BUILD/tests/hazards/own_malloc zeroed")),
                    "has its own malloc");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_notice_comes_and_goes_with_its_cause, 0,
                        sizeof cases / sizeof *cases);
    tcase_add_test(tests, exact_mode_counts_a_calloc_that_calls_malloc_once);
    tcase_add_test(tests, an_allocator_in_the_program_is_noticed);
}
