// A share of `make soak-attach`: hosts that are always busy, and check their own work.
#include "tests/support/profiling.h"

#include <string.h>

#define CYCLES "PYTHONPATH=$SOURCE/scripts python3 -B -m soak.cycles "

static const char *const works[] = {"allocating",       "loading",   "forking",       "handling",
                                    "interrupted",      "computing", "sleeping",      "polling",
                                    "awaiting_signal",  "reading",   "receiving_all", "writing",
                                    "living_in_handler"};

START_TEST(a_busy_host_is_unharmed_by_attaching_and_detaching) {
    struct outcome outcome =
        shell(CYCLES "--build $BUILD --cycles 4 --works %s --allocators %s --threads %d", works[_i],
              allocator_names[_i % ALLOCATORS], _i % 3 ? 1 : 2);
    ck_assert_msg(outcome.status == 0, "%.2000s%.2000s", outcome.out, outcome.err);
    assert_contains(outcome.out, "\n4 cycles");
}
END_TEST

// A stop that is not undone makes epoll_wait fail with EINTR.
START_TEST(harm_to_a_busy_host_is_seen) {
    shell_ok("mkdir fake && ln -s $BUILD/tests fake && printf '%%s\\n' '#!/bin/sh' "
             "'while kill -STOP $2 && kill -CONT $2 && ! grep -q zombie /proc/$2/status; do "
             "sleep 0.01; done' >fake/heapsieve && chmod +x fake/heapsieve");
    struct outcome outcome =
        shell(CYCLES "--build fake --works polling --allocators glibc --threads 1");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.out, "HARMED: it ended with status 99");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, a_busy_host_is_unharmed_by_attaching_and_detaching,
             sizeof works / sizeof *works, works[_i]);
    tcase_add_test(tests, harm_to_a_busy_host_is_seen);
}
