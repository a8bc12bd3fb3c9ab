// Libraries that are built, rewritten or found in unusual ways.
#include "tests/support/profiling.h"

#include <string.h>

#define MOVE_HEADERS "/usr/bin/python3 $SOURCE/tests/unwind/move_headers.py lib/relay.so "

static const struct {
    const char *name, *file, *rewrite;
} libraries[] = {
    {"plain", "$PLUGINS/relay.so", "true"},
    {"headers moved", "$PLUGINS/relay.so", MOVE_HEADERS "0"},
    {"headers moved, with a gap", "$PLUGINS/relay.so", MOVE_HEADERS "1048576"},
    {"no index", "$BUILD/tests/unwind/relay-no_index.so", "true"},
    {"no index, tables among the code", "$BUILD/tests/unwind/relay-one_segment.so", "true"},
};

static json_t *profile_through(const char *file, const char *rewrite) {
    shell_ok("mkdir lib && cp %s lib/relay.so && %s", file, rewrite);
    return profile_of(0, EXACT " LD_LIBRARY_PATH=lib", "$HOSTS/relaying");
}

START_TEST(a_library_has_whole_stacks_names_and_a_build_id) {
    json_t *report = profile_through(libraries[_i].file, libraries[_i].rewrite), *each;
    assert_sum(report, "relay_inner", "live.bytes", 10000);
    size_t i;
    json_array_foreach(value_at(report, "sites"), i, each) {
        if (site_has(each, "relay_inner"))
            ck_assert(site_has(each, "relay_outer") && site_has(each, "main") &&
                      site_has(each, "_start"));
    }
    char *text = json_dumps(report, 0);
    assert_contains(text, shell_ok("printf %%s \"$(pwd -P)/lib/relay.so\""));
    assert_contains(text, shell_ok("readelf -n lib/relay.so | awk '/Build ID/ {printf $3}'"));
    ck_assert_str_eq(notices_of(report), "");
}
END_TEST

START_TEST(a_library_with_only_debug_frame_is_named_in_the_advice) {
    json_t *report = profile_through("$BUILD/tests/unwind/relay-debug_frame.so", "true");
    assert_sum(report, "relay_inner", "live.bytes", 10000);
    assert_contains(notices_of(report), "could not be unwound, mostly in relay.so");
    assert_contains(notices_of(report), "-fasynchronous-unwind-tables");
    assert_contains(notices_of(report), "--unwinder libunwind");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, a_library_has_whole_stacks_names_and_a_build_id,
             sizeof libraries / sizeof *libraries, libraries[_i].name);
    tcase_add_test(tests, a_library_with_only_debug_frame_is_named_in_the_advice);
}
