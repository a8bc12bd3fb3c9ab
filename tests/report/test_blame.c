// Which function the text report blames for a block.
#include "tests/support/support.h"

#include <string.h>

// Runs a program that calls `entry` in a stripped library, and returns the top row.
static char *top_row(const char *library_source) {
    return shell_ok(
        "echo '%s' | gcc -w -include stdlib.h -shared -fPIC -s -x c - -o liba.so && "
        "echo 'void *entry(); int main() { return !entry(); }' >app.c && "
        "gcc app.c $PWD/liba.so -o app && $HEAPSIEVE run --interval exact -o p ./app && "
        "$HEAPSIEVE report p | grep -A1 '^share' | tail -1",
        library_source);
}

static const char *const wrappers[] = {"Perl_safesysmalloc", "av_malloc", "ngx_alloc",
                                       "x264_malloc", "PyMem_RawMalloc"};

START_TEST(a_known_wrapper_is_blamed_on_its_caller) {
    assert_contains(
        top_row(formatted("void *%s() { return malloc(1000000); } void *entry() { return %s(); }",
                          wrappers[_i], wrappers[_i])),
        " entry  liba.so");
}
END_TEST

START_TEST(a_stripped_library_is_blamed_by_the_name_that_it_exports) {
    assert_contains(
        top_row("static void *a() { return malloc(1000000); } static void *b() { return a(); } "
                "void *entry() { return b(); }"),
        " entry  liba.so");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_known_wrapper_is_blamed_on_its_caller, 0,
                        sizeof wrappers / sizeof *wrappers);
    tcase_add_test(tests, a_stripped_library_is_blamed_by_the_name_that_it_exports);
}
