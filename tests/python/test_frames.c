// Python's frames, against what Python itself says of the same stacks. $PYTHON picks the
// interpreter.
#include "tests/support/profiling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PYTHON "${PYTHON:-/usr/bin/python3}"
#define SCENARIO PYTHON " -W ignore $SOURCE/tests/python/tracebacks.py "
#define SETTINGS "HEAPSIEVE_INTERVAL=256K HEAPSIEVE_SEED=1 HEAPSIEVE_DEPTH=1024 "

enum { BLOCK_BYTES = 16 << 20 };

static char *ask_python(const char *expression) {
    return strtok(shell_ok(PYTHON " -c 'import sys, sysconfig; print(%s)'", expression), "\n");
}

static bool is_python(json_t *frame) {
    return strcmp(string_at(frame, "language"), "python") == 0;
}

// As tracebacks.py writes it.
static const char *python_stack_of(json_t *site) {
    const char *stack = "";
    size_t i;
    json_t *frame;
    json_array_foreach(value_at(site, "frames"), i, frame) {
        if (is_python(frame))
            stack = formatted("%s%s %s:%.0f\n", stack, string_at(frame, "function"),
                              string_at(frame, "file"), number_at(frame, "line"));
    }
    return stack;
}

static json_int_t blocks_of(json_t *site) {
    return llround(number_at(site, "total.bytes") / BLOCK_BYTES);
}

// The first site with that many blocks.
static json_t *site_with(json_t *report, json_int_t blocks) {
    size_t i;
    json_t *site;
    json_array_foreach(value_at(report, "sites"), i, site) {
        if (blocks_of(site) == blocks) return site;
    }
    ck_abort_msg("no site has %lld blocks", blocks);
    return NULL;
}

static void assert_stacks_as_expected(json_t *report) {
    json_t *found = json_object(), *expected = parse_json(read_file("expected.json")), *value;
    size_t i;
    json_array_foreach(value_at(report, "sites"), i, value) {
        const char *stack = blocks_of(value) ? python_stack_of(value) : "";
        if (strncmp(stack, "allocate ", strlen("allocate ")) != 0) continue;
        ck_assert_msg(json_object_get(expected, stack), "Python never had\n%.3000s", stack);
        json_int_t before = json_integer_value(json_object_get(found, stack));
        json_object_set(found, stack, json_integer(before + blocks_of(value)));
    }
    ck_assert_uint_gt(json_object_size(expected), 0);
    const char *stack;
    json_object_foreach(expected, stack, value) {
        json_int_t blocks = json_integer_value(json_object_get(found, stack));
        ck_assert_msg(blocks == json_number_value(value), "%lld blocks, not %.0f, are at\n%.3000s",
                      blocks, json_number_value(value), stack);
    }
}

static const char *const scenarios[] = {"calls",  "callback", "generators", "threads",    "forked",
                                        "reused", "names",    "lines",      "long_names", "ending"};

START_TEST(stacks_are_those_of_pythons_traceback) {
    assert_stacks_as_expected(profile_of(0, SETTINGS, formatted(SCENARIO "%s", scenarios[_i])));
}

// The place of the first frame from `start` on whose function has this in its name.
static size_t place_of(json_t *site, size_t start, const char *part) {
    json_t *frames = value_at(site, "frames");
    for (size_t i = start; i < json_array_size(frames); i++) {
        const char *name =
            json_string_value(json_object_get(json_array_get(frames, i), "function"));
        if (name && strstr(name, part)) return i;
    }
    ck_abort_msg("no %s from frame %zu of %.3000s", part, start, json_dumps(frames, 0));
    return 0;
}

START_TEST(frames_stand_in_the_order_of_the_calls) {
    json_t *site = site_with(profile_of(0, SETTINGS, SCENARIO "callback"), 1);
    const char *const order[] = {"ffi_call", "allocate", "<lambda>", "qsort",
                                 "ffi_call", "callback", "<module>", "__libc_start_main"};
    size_t place = 0;
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        place = place_of(site, place, order[i]);
}

START_TEST(deep_recursion_keeps_the_innermost_frames) {
    json_t *report = profile_of(0, "HEAPSIEVE_DEPTH=40", SCENARIO "recursion");
    json_t *expected = parse_json(read_file("expected.json"));
    const char *stack = python_stack_of(site_with(report, 1)),
               *whole = json_object_iter_key(json_object_iter(expected));
    ck_assert_int_gt(count_lines(stack), 4);
    ck_assert_int_le(count_lines(stack), 40);
    ck_assert_msg(strncmp(stack, whole, strlen(stack)) == 0, "%s", stack);
    assert_contains(notices_of(report), "DEPTH");
}

START_TEST(the_default_depth_is_higher_in_python) {
    json_t *report = profile_of(0, "", SCENARIO "recursion");
    ck_assert_int_ge(json_array_size(value_at(site_with(report, 1), "frames")), 500);
    assert_contains(notices_of(report), "cut at 512 frames");
}

START_TEST(an_attached_process_has_python_frames) {
    shell_ok(
        "mkfifo go; printf 'import ctypes\\nctypes.CDLL(None).prctl(0x59616d61, -1, 0, 0, 0)\\n"
        "def serve():\\n open(\"ready\", \"w\").close()\\n open(\"go\").read()\\n"
        " bytes(16 << 20)\\nserve()' >app.py");
    shell_ok("mkdir profiles; " PYTHON " - <app.py & until [ -e ready ]; do sleep 0.01; done; "
             "$HEAPSIEVE attach $! --output profiles; status=$?; echo >go; wait; exit $status");
    ck_assert_str_eq(python_stack_of(site_with(report_of("profiles"), 1)),
                     "serve <stdin>:6\n<module> <stdin>:7\n");
}

START_TEST(a_subinterpreter_has_its_own_frames_or_none) {
    json_t *report = profile_of(0, SETTINGS, SCENARIO "subinterpreter");
    assert_stacks_as_expected(report);
    const char *stack = python_stack_of(site_with(report, 3));
    if (strcmp(ask_python("sys.version_info[1]"), "9") == 0)
        ck_assert_str_eq(stack, "");
    else
        assert_contains(stack, "inside other.py:2\n<module> other.py:3\n");
}

START_TEST(mappings_have_python_frames) {
    shell_ok("printf 'import mmap\\ndef reserve():\\n  return mmap.mmap(-1, 48 << 20, "
             "mmap.MAP_PRIVATE)\\nkept = reserve()\\nimport os\\nos._exit(0)' >app.py");
    profile_of(0, "HEAPSIEVE_MMAP=1", PYTHON " app.py");
    assert_contains(shell_ok("$HEAPSIEVE report --view mapped profiles"), "app.py:3");
}

START_TEST(a_library_is_found_each_time_that_it_is_loaded) {
    char *library = ask_python("\"%s/libpython%s.so.1.0\" % tuple(sysconfig.get_config_vars("
                               "\"LIBDIR\", \"LDVERSION\"))");
    json_t *report =
        profile_of(0, formatted(SETTINGS "PYTHONHOME=%s", ask_python("sys.base_prefix")),
                   formatted("$HOSTS/embedding %s $'def first():\\n bytes(16 << 20)\\nfirst()' "
                             "$'def second():\\n\\n bytes(32 << 20)\\nsecond()'",
                             library));
    ck_assert_str_eq(python_stack_of(site_with(report, 1)),
                     "first <string>:2\n<module> <string>:3\n");
    ck_assert_str_eq(python_stack_of(site_with(report, 2)),
                     "second <string>:3\n<module> <string>:4\n");
    assert_lacks(notices_of(report), "Python");
}

START_TEST(the_switch_leaves_only_native_frames) {
    json_t *report = profile_of(0, SETTINGS "HEAPSIEVE_PYTHON=0", SCENARIO "callback");
    ck_assert_str_eq(python_stack_of(site_with(report, 1)), "");
}

START_TEST(an_unknown_version_gets_a_notice) {
    json_t *report = profile_of(0, "", "$HOSTS/future_python");
    ck_assert(site_has(site_with(report, 1), "main"));
    assert_contains(notices_of(report), "version or build of Python");
}

START_TEST(the_layout_is_that_of_the_headers) {
    char *row = shell_ok("/usr/bin/python3 $SOURCE/scripts/python_layouts.py " PYTHON
                         " | sed -n '/[.]minor/,/},$/p'");
    ck_assert_int_gt(count_lines(row), 3);
    assert_contains(shell_ok("cat $SOURCE/unwind/python/layouts.c"), row);
}

void add_tests(TCase *tests) {
    add_rows(tests, stacks_are_those_of_pythons_traceback, sizeof scenarios / sizeof *scenarios,
             scenarios[_i]);
    tcase_add_test(tests, frames_stand_in_the_order_of_the_calls);
    tcase_add_test(tests, deep_recursion_keeps_the_innermost_frames);
    tcase_add_test(tests, the_default_depth_is_higher_in_python);
    tcase_add_test(tests, an_attached_process_has_python_frames);
    tcase_add_test(tests, a_subinterpreter_has_its_own_frames_or_none);
    tcase_add_test(tests, mappings_have_python_frames);
    tcase_add_test(tests, a_library_is_found_each_time_that_it_is_loaded);
    tcase_add_test(tests, the_switch_leaves_only_native_frames);
    tcase_add_test(tests, an_unknown_version_gets_a_notice);
    tcase_add_test(tests, the_layout_is_that_of_the_headers);
}
