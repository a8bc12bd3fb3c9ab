// ThreadSanitizer finds no race in the library, from its start-up to its finish.
#include "tests/support/profiling.h"

#include <string.h>

// Older runtimes cannot cope with the widest address randomisation. Containers may forbid setarch.
#define RACES                                                                 \
    "HEAPSIEVE_OUTPUT=a.heap TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0 " \
    "$(setarch -R echo setarch -R 2>&-) $BUILD/tests/faults/races"

static const char *const modes[] = {"", "api", "exit"};
static const char *const settings[] = {
    EXACT " HEAPSIEVE_MMAP=1",
    "HEAPSIEVE_INTERVAL=1024 HEAPSIEVE_MMAP=1",
    "HEAPSIEVE_INTERVAL=64 HEAPSIEVE_MAX_SIZE=1M",
    "HEAPSIEVE_INTERVAL=auto HEAPSIEVE_LIVE=0",
};
enum { MODES = sizeof modes / sizeof *modes, SETTINGS = sizeof settings / sizeof *settings };

START_TEST(threads_share_the_library_without_a_race) {
    struct outcome outcome =
        shell("%s " RACES " %s", settings[_i % SETTINGS], modes[_i / SETTINGS]);
    ck_assert_msg(outcome.status == 0 && !outcome.err[0], "status %d with %s %s:\n%.8000s",
                  outcome.status, settings[_i % SETTINGS], modes[_i / SETTINGS], outcome.err);
    // The hooks were called, and the finish ran.
    json_t *report = report_of("a.heap");
    ck_assert_double_gt(sum_under(report, NULL, "total.bytes"), 0);
    ck_assert_str_eq(string_at(report, "process.ended"), "exit");
}
END_TEST

START_TEST(without_the_lock_a_race_is_seen) {
    struct outcome outcome = shell(EXACT " " RACES " careless");
    assert_contains(outcome.err, "ThreadSanitizer: data race");
    assert_contains(outcome.err, "#0 work ");
    assert_contains(outcome.err, "sampler/");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, threads_share_the_library_without_a_race, 0, MODES * SETTINGS);
    tcase_add_test(tests, without_the_lock_a_race_is_seen);
}
