// The linter's check of includes, on small trees that are made to fail it.
#include "report/base/memory.h"
#include "tests/support/support.h"

#define ADD "add() { mkdir -p ${1%%/*}; echo \"#include \\\"$2\\\"\" >>$1; }; "

// Includes to add, and the fault that they make.
static const char *const trees[][2] = {
    {"add report/model/a.c report/base/b.h; add report/model/a.c report/model/a.h", NULL},
    {"add report/render/svg/a.c report/render/text/b.h; add report/top/a.c sampler/os/b.h", NULL},
    {"add report/base/a.c report/model/b.h", "report/base may not include report/model/b.h"},
    {"add report/leaks/a.c report/diff/b.h", "report/leaks may not include report/diff/b.h"},
    {"add report/base/a.c tests/support/b.h", "report/base may not include tests/support/b.h"},
    {"add report/base/a.c preload/runtime/b.h", "report/base may not include preload/runtime/b.h"},
    {"add preload/runtime/a.c preload/hooks/b.h", "preload/runtime may not include preload/hooks"},
    {"add unwind/elf/a.c sampler/record/b.h", "unwind/elf may not include sampler/record/b.h"},
    {"add report/new/a.c report/base/b.h", "report/new is not in the table"},
    {"add report/base/a.c report/base/b.h; add report/base/b.h report/base/c.h; "
     "add report/base/c.c report/base/a.h",
     "report/base/a -> report/base/b"},
};

START_TEST(faults_are_found) {
    struct outcome outcome = shell(ADD "%s; python3 $SOURCE/scripts/layers.py", trees[_i][0]);
    ck_assert_int_eq(outcome.status, trees[_i][1] != NULL);
    if (trees[_i][1]) assert_contains(outcome.err, trees[_i][1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, faults_are_found, 0, COUNT_OF(trees));
}
