// ThreadSanitizer finds no race in the sampler or the unwinder.
#include "tests/support/support.h"

// Older runtimes cannot cope with the widest address randomisation. Containers may forbid setarch.
#define RACES                                                          \
    "TSAN_OPTIONS=halt_on_error=1 $(setarch -R echo setarch -R 2>&-) " \
    "$BUILD/tests/faults/races"

START_TEST(threads_share_the_books_and_the_rule_cache_without_a_race) {
    shell_ok(RACES);
}
END_TEST

START_TEST(without_the_lock_a_race_is_seen) {
    struct outcome outcome = shell(RACES " careless");
    assert_contains(outcome.err, "ThreadSanitizer: data race");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, threads_share_the_books_and_the_rule_cache_without_a_race);
    tcase_add_test(tests, without_the_lock_a_race_is_seen);
}
