// Python's frames in hand-made profiles: what the parser refuses, and whose line gets the blame.
#include "report/base/memory.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

#define STANDARD "/usr/lib/python3.11/"
#define PACKAGES "/srv/venv/lib/python3.11/site-packages/"

// A stack such as "main /app.py 3; load /lib.py 7", outermost first. Each frame is called by the
// interpreter, which also makes the allocation.
static struct hs_header *python_profile(const char *stack, double bytes) {
    struct hs_header *profile = new_profile("/nowhere/python3.11", "app.py");
    hs_ref interpreter = add_module(profile, "/nowhere/libpython3.11.so.1.0"), frame = 0;
    for (char *rest = formatted("%s", stack); rest;) {
        char *words = strsep(&rest, ";");
        words += *words == ' ';
        char *line = strrchr(words, ' '), *name = strsep(&words, " ");
        *line++ = '\0';
        frame = add_frame(profile, frame, interpreter, 16);
        frame = add_frame(profile, frame, add_python_function(profile, name, words),
                          (uint32_t)strtoul(line, NULL, 10));
    }
    add_site(profile, add_frame(profile, frame, interpreter, 32), bytes);
    return profile;
}

static const struct {
    const char *name, *stack, *flags, *blamed, *callee;
} blames[] = {
    {"own line", "<module> /app.py 9; Table.<locals>.fill /app.py 3", "",
     "Table.<locals>.fill  app.py:3\n", "from <module>@app.py"},
    {"pandas",
     "<module> /app.py 9; read_csv " PACKAGES "pandas/io.py 5; zeros " PACKAGES "numpy/a.py 2", "",
     "<module>  app.py:9\n", "in read_csv (pandas)"},
    {"standard library", "load /app.py 4; loads " STANDARD "json/__init__.py 346", "",
     "load  app.py:4\n", "in loads (json)"},
    {"import",
     "<module> /app.py 1; _find_and_load <frozen importlib._bootstrap> 9; <module> " PACKAGES
     "big/__init__.py 2",
     "", "<module>  app.py:1\n", "in <module>@big/__init__.py"},
    {"callback", "main /app.py 8; apply " PACKAGES "pandas/a.py 5; <lambda> /app.py 7", "",
     "<lambda>  app.py:7\n", "from apply < main"},
    {"dataclass", "main /app.py 8; __init__ <string> 2", "", "main  app.py:8\n", "in __init__"},
    {"installed application",
     "<module> /srv/venv/bin/gunicorn 8; run " PACKAGES "gunicorn/a.py 1; view " PACKAGES
     "shop/views.py 12; read_csv " PACKAGES "pandas/io.py 5; open " STANDARD "gzip.py 3",
     "", "view  views.py:12\n", "in read_csv (pandas)"},
    {"libraries alone", "run " STANDARD "threading.py 1; work " PACKAGES "dask/a.py 6", "",
     "work  a.py:6\n", "from run"},
    {"named like malloc", "main /app.py 8; realloc /app.py 2", "", "realloc  app.py:2\n",
     "from main"},
    {"--alloc-fn method", "main /app.py 8; Pool.get /pool.py 2", "--alloc-fn get",
     "main  app.py:8\n", "in Pool.get (pool.py)"},
    {"--alloc-fn file", "main /app.py 8; Pool.get /pool.py 2", "--alloc-fn pool.py",
     "main  app.py:8\n", "in Pool.get (pool.py)"},
};

START_TEST(the_blame_goes_to_the_users_line) {
    save_profile(python_profile(blames[_i].stack, 4096), "a.heap");
    char *text = shell_ok("$HEAPSIEVE report a.heap %s", blames[_i].flags);
    assert_contains(text, formatted("  1  %s", blames[_i].blamed));
    assert_contains(text, blames[_i].callee);
    assert_lacks(text, "+0x");
}
END_TEST

START_TEST(only_json_and_the_flag_show_the_interpreter) {
    save_profile(python_profile("<module> /app.py 9; fill /app.py 0", 4096), "a.heap");
    ck_assert_str_eq(shell_ok("$HEAPSIEVE report a.heap --format folded"),
                     "<module>@app.py;fill 4096\n");
    ck_assert_str_eq(
        shell_ok("$HEAPSIEVE report a.heap --format folded --interpreter | sed 's/lib[^;]*0x/C/g'"),
        "C10;<module>@app.py;C10;fill;C20 4096\n");
    const char *pprof = "$HEAPSIEVE report a.heap --format pprof | gunzip | tr -cd '[:print:]'";
    assert_lacks(shell_ok("%s", pprof), "+0x");
    json_t *frames = value_at(report_of("a.heap"), "sites.0.frames");
    ck_assert_uint_eq(json_array_size(frames), 5);
    ck_assert_str_eq(string_at(frames, "0.language"), "native");
    ck_assert(json_is_null(value_at(frames, "1.line")));
    ck_assert_str_eq(string_at(frames, "3.language"), "python");
    ck_assert_str_eq(string_at(frames, "3.function"), "<module>");
    ck_assert_str_eq(string_at(frames, "3.file"), "/app.py");
    ck_assert_double_eq(number_at(frames, "3.line"), 9);
}
END_TEST

START_TEST(a_diff_matches_functions_whose_lines_and_directories_moved) {
    save_profile(python_profile("<module> /v1/app.py 9; fill /v1/app.py 3", 4096), "a.heap");
    save_profile(python_profile("<module> /v2/app.py 19; fill /v2/app.py 13", 12288), "b.heap");
    json_t *sites =
        value_at(parse_json(shell_ok("$HEAPSIEVE diff a.heap b.heap --format json")), "sites");
    ck_assert_uint_eq(json_array_size(sites), 1);
    ck_assert_str_eq(string_at(sites, "0.function"), "fill");
    ck_assert_double_eq(number_at(sites, "0.change_bytes"), 8192);
}
END_TEST

// Each fills the eight bytes of the shortest record.
static const struct {
    const char *name;
    char text[8];
    uint32_t name_bytes;
    bool is_sound;
} records[] = {
    {"full", "ab\0c.py", 2, true},
    {"empty names", "", 0, true},
    {"no end to the name", {'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'}, 8, false},
    {"no room for the file", "abcdefg", 7, false},
    {"no end to the file", {'a', 0, 'c', 'd', 'e', 'f', 'g', 'h'}, 1, false},
    {"wrong length", "ab\0c.py", 1, false},
    {"huge length", "ab\0c.py", UINT32_MAX, false},
};

START_TEST(a_damaged_function_is_refused) {
    struct hs_header *header = new_profile("python3", "");
    struct hs_python_function *function = add_record(header, HS_KIND_PYTHON_FUNCTION, 16);
    function->name_bytes = records[_i].name_bytes;
    memcpy(function->text, records[_i].text, sizeof records[_i].text);
    add_site(header, add_frame(header, 0, ref_of(header, function), 1), 64);
    save_profile(header, "a.heap");
    struct outcome outcome = shell("$HEAPSIEVE report a.heap");
    ck_assert_int_eq(outcome.status, records[_i].is_sound ? 0 : 2);
    if (!records[_i].is_sound) assert_contains(outcome.err, "is damaged");
}
END_TEST

START_TEST(an_unknown_python_has_a_notice) {
    struct hs_header *profile = new_profile("python3", "");
    profile->notices = HS_NOTICE_PYTHON_UNKNOWN;
    save_profile(profile, "a.heap");
    assert_contains(notices_of(report_of("a.heap")), "no Python lines");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, the_blame_goes_to_the_users_line, COUNT_OF(blames), blames[_i].name);
    tcase_add_test(tests, only_json_and_the_flag_show_the_interpreter);
    tcase_add_test(tests, a_diff_matches_functions_whose_lines_and_directories_moved);
    add_rows(tests, a_damaged_function_is_refused, COUNT_OF(records), records[_i].name);
    tcase_add_test(tests, an_unknown_python_has_a_notice);
}
