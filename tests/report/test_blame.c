// Which function the text report blames for a block.
#include "report/analyse/wrappers.h"
#include "report/model/short_name.h"
#include "report/symbolize/perf_map.h"
#include "tests/support/support.h"

#include <stdio.h>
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

static const char *const wrappers[] = {"Perl_safesysmalloc",    "av_malloc",       "ngx_alloc",
                                       "x264_malloc",           "PyMem_RawMalloc", "palloc",
                                       "MemoryContextAllocZero"};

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

#define RUST_SYMBOL "_ZN1a1f17h0123456789abcdefE"

static const struct {
    const char *function, *symbol, *file;
    bool is_wrapper;
} frames[] = {
    {"do_alloc", "do_alloc", "/rust/deps/hashbrown-0.16.1/src/raw/alloc.rs", true},
    {"reserve", "reserve", "/home/a/.cargo/registry/src/x/hashbrown-0.14.5/src/raw/mod.rs", true},
    {"grow", "grow", "/build/rustc-1.75/library/alloc/src/raw_vec.rs", true},
    {"alloc::raw_vec::finish_grow", RUST_SYMBOL, NULL, true},
    {"core::ops::f", "_RNvNtC4core3ops1f", NULL, true},
    {"<alloc::vec::Vec<T> as core::clone::Clone>::clone", RUST_SYMBOL, NULL, true},
    {"<app::Counter as core::alloc::global::GlobalAlloc>::alloc", RUST_SYMBOL, "/a.rs", true},
    {"<alloc::vec::Vec<u32> as app::MyTrait>::fill", RUST_SYMBOL, NULL, false},
    {"<alloc::vec::Vec<u8> as core::convert::From<app::A>>::from", RUST_SYMBOL, "/a.rs", false},
    {"core::load()", "_ZN4core4loadEv", NULL, false},
    {"alloc::Table::grow()", "_ZN5alloc5Table4growEv", "/table.cpp", false},
};

START_TEST(only_rusts_own_library_is_a_wrapper) {
    struct frame frame = {
        .function = frames[_i].function, .symbol = frames[_i].symbol, .file = frames[_i].file};
    struct module module = {.path = "/app"};
    struct model model = {.frames = {&frame, 1, 1}, .modules = {&module, 1, 1}};
    struct wrappers known = wrappers_new(&model, NULL);
    ck_assert_int_eq(is_wrapper_frame(&known, 0), frames[_i].is_wrapper);
    wrappers_free(&known);
}
END_TEST

// Before 1.71, level 1 was what line-tables-only is now.
START_TEST(rust_with_only_line_tables_is_blamed_on_the_users_lines) {
    char *text = shell_ok("cp $SOURCE/tests/report/sources/line_tables.rs . && "
                          "{ rustc -O -C debuginfo=line-tables-only line_tables.rs || "
                          "rustc -O -C debuginfo=1 line_tables.rs; } && "
                          "$HEAPSIEVE run -o p ./line_tables && $HEAPSIEVE report p");
    assert_contains(text, "load  line_tables.rs:5\n");
    assert_contains(text, "MyTrait::fill_up  line_tables.rs:10\n");
}
END_TEST

static void profile_cpp(void) {
    shell_ok("printf '%%s\\n' 'void *volatile kept;' "
             "'namespace core { void load() { kept = new char[2000000]; } }' "
             "'template <class T> void make() { kept = new T[250000]; }' "
             "'int main() { core::load(); make<int>(); }' >a.cpp && g++ -g a.cpp -o a && "
             "$HEAPSIEVE run --interval exact -o p ./a");
}

START_TEST(a_cpp_namespace_called_core_is_the_users) {
    profile_cpp();
    assert_contains(shell_ok("$HEAPSIEVE report p"), " core::load  a.cpp:2\n");
}
END_TEST

START_TEST(a_suppression_may_hold_a_templates_return_type) {
    profile_cpp();
    shell_ok("echo 'leak:^void make<int>()$' >yes; echo 'leak:long make<int>()' >no");
    ck_assert_double_eq(sum_under(report_of("p --suppressions yes"), "make", "live.bytes"), 0);
    ck_assert_double_eq(sum_under(report_of("p --suppressions no"), "make", "live.bytes"), 1e6);
}
END_TEST

static const struct {
    const char *name, *shown, *file;
    uint32_t line;
} jit_names[] = {
    {"void Leak$Upload.<init>(int)", "Leak$Upload.<init>", NULL, 0},
    {"void a.B.<clinit>()", "a.B.<clinit>", NULL, 0},
    {"StubRoutines (1)", "StubRoutines", NULL, 0},
    {"I2C/C2I adapters", "I2C/C2I adapters", NULL, 0},
    {"JS:*load /my app/a.js:3:20", "load", "/my app/a.js", 3},
    {"LazyCompile:~get size node:buffer:391:30", "get size", "node:buffer", 391},
    {"JS:^ file:///a.mjs:6:13", "(anonymous)", "/a.mjs", 6},
    {"JS:~odd", "JS:~odd", NULL, 0},
};

START_TEST(a_perf_maps_name_gives_the_function_and_its_place) {
    struct string_pool strings = {0};
    struct jit_place place = perf_map_place(jit_names[_i].name, &strings);
    ck_assert_str_eq(short_name(place.function), jit_names[_i].shown);
    ck_assert_pstr_eq(place.file, jit_names[_i].file);
    ck_assert_uint_eq(place.line, jit_names[_i].line);
}
END_TEST

START_TEST(unnamed_callers_between_named_ones_are_shown_and_can_be_named) {
    char *from = shell_ok(
        "echo 'void *leaf() { return malloc(1000000); } static void *a() { return leaf(); } "
        "static void *b() { return a(); } int main() { return !b(); }' | "
        "gcc -w -include stdlib.h -rdynamic -s -x c - -o app && "
        "$HEAPSIEVE run --interval exact -o p ./app && $HEAPSIEVE report p | grep -m1 ' from '");
    char a[32], b[32];
    ck_assert_msg(sscanf(from, " from %31s < %31s", a, b) == 2, "%s", from);
    assert_contains(a, "app+0x");
    assert_contains(from, formatted("%s < %s < main\n", a, b));
    struct outcome named = shell("$HEAPSIEVE report p --alloc-fn %s", a);
    assert_contains(named.out, formatted("1  %s\n", b));
    ck_assert_str_eq(named.err, "");
    assert_contains(shell("$HEAPSIEVE report p --alloc-fn app+0x1").err, "matches no frame");
    ck_assert_double_eq(sum_under(report_of(formatted("p --focus %s", a)), NULL, "live.bytes"),
                        1e6);
    ck_assert_double_eq(sum_under(report_of(formatted("p --ignore %s", a)), NULL, "live.bytes"), 0);
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, only_rusts_own_library_is_a_wrapper, COUNT_OF(frames), frames[_i].function);
    tcase_add_test(tests, rust_with_only_line_tables_is_blamed_on_the_users_lines);
    tcase_add_test(tests, a_cpp_namespace_called_core_is_the_users);
    tcase_add_test(tests, a_suppression_may_hold_a_templates_return_type);
    add_rows(tests, a_perf_maps_name_gives_the_function_and_its_place, COUNT_OF(jit_names),
             jit_names[_i].name);
    tcase_add_test(tests, unnamed_callers_between_named_ones_are_shown_and_can_be_named);
    tcase_add_loop_test(tests, a_known_wrapper_is_blamed_on_its_caller, 0,
                        sizeof wrappers / sizeof *wrappers);
    tcase_add_test(tests, a_stripped_library_is_blamed_by_the_name_that_it_exports);
}
