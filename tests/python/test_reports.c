// Python's lines in every format and command, from a real interpreter: $PYTHON, or else Debian's.
#include "report/base/memory.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>

#define PYTHON "${PYTHON:-/usr/bin/python3} -S -B"
#define RUN "$HEAPSIEVE run --interval 16K"

// Each block is so much larger than the interval that it is always sampled.
static const char program[] = "import os, sys\n"
                              "def fill(megabytes):\n"
                              "    return bytearray(megabytes << 20)\n"
                              "def main():\n"
                              "    kept = fill(int(sys.argv[1]))\n"
                              "    if 'die' in sys.argv: os.kill(os.getpid(), 9)\n"
                              "main()\n";

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

static void record(const char *profile, const char *arguments) {
    write_file("app.py", program);
    shell(RUN " -o %s -- " PYTHON " app.py %s", profile, arguments);
}

static const struct {
    const char *command, *expected;
} outputs[] = {
    {"report p", "  fill  app.py:3\n        from main < <module>@app.py\n"},
    {"report p --tree", " <module>@app.py\n"},
    {"report p --by line", " fill  app.py:3\n"},
    {"report p --by module", " app.py\n"},
    {"report p --by stack", "> fill  app.py:3\n        main  app.py:5\n"},
    {"report p --list fill", "3      return bytearray(megabytes"},
    {"report p --list app.py", "5      kept = fill("},
    {"report p --format folded", ";<module>@app.py;main;fill 3355"},
    {"report p --format svg", "&#60;module&#62;@app.py"},
    {"report p --format html", "\"fill\""},
    {"report p --format pprof | gunzip | tr -cd '[:print:]'", "/app.py"},
    {"report p --alloc-fn fill", "  main  app.py:5\n        in fill (app.py)\n"},
    {"report p --focus 'app\\.py'", "fill  app.py:3"},
    {"report p --ignore '^fill$' | grep -c app.py:3 || true", "0\n"},
    {"report p --suppressions <(echo leak:app.py) | grep -c app.py:3 || true", "0\n"},
};

START_TEST(every_format_has_the_lines) {
    record("p", "32");
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        char *text = shell_ok("$HEAPSIEVE %s", outputs[i].command);
        ck_assert_msg(strstr(text, outputs[i].expected), "%s lacks \"%s\":\n%.2500s",
                      outputs[i].command, outputs[i].expected, text);
    }
    assert_lacks(shell_ok("$HEAPSIEVE report p --top all"), "debug package");
    assert_lacks(shell_ok("$HEAPSIEVE report p --format folded | grep ';fill '"), "PyEval");
    assert_contains(shell_ok("$HEAPSIEVE report p --format folded --interpreter"), "PyEval");
}
END_TEST

START_TEST(a_killed_process_and_its_snapshot_keep_the_lines) {
    record("p", "32 die");
    shell_ok("rm app.py; $HEAPSIEVE snapshot p -o once && $HEAPSIEVE snapshot once -o twice");
    assert_contains(shell_ok("$HEAPSIEVE report p --view live"), "fill  app.py:3");
    ck_assert(json_equal(value_at(report_of("p"), "sites"), value_at(report_of("twice"), "sites")));
}
END_TEST

START_TEST(a_diff_names_the_function_that_grew) {
    record("before", "8");
    record("after", "32");
    json_t *diff = parse_json(shell_ok("$HEAPSIEVE diff before after --format json"));
    ck_assert_str_eq(string_at(diff, "sites.0.function"), "fill");
    ck_assert_double_eq_tol(number_at(diff, "sites.0.change_bytes"), 24 << 20, 1 << 18);
}
END_TEST

// A scan sees only what came from malloc, which a free-threaded build's objects never do.
START_TEST(top_and_scan_name_the_line_of_a_running_process) {
    write_file("app.py",
               "import ctypes, time\ndef fill():\n    ctypes.CDLL(None).malloc(32 << 20)\n"
               "fill(); open('ready', 'w'); time.sleep(60)\n");
    shell_ok("HEAPSIEVE_OUTPUT=p LD_PRELOAD=$LIBRARY " PYTHON " app.py & "
             "trap \"kill $!\" EXIT; until [ -e ready ]; do kill -0 $! || exit; sleep 0.02; done; "
             "$HEAPSIEVE top $! --count 1 >top && $HEAPSIEVE scan $! --format json >scan");
    assert_contains(read_file("top"), "fill  app.py:3");
    json_t *site = value_at(parse_json(read_file("scan")), "sites.0");
    ck_assert(site_has(site, "fill"));
}
END_TEST

START_TEST(a_users_own_library_keeps_its_c_line) {
    write_file("own.c", "#include <stdlib.h>\nvoid *make(void) { return malloc(32 << 20); }\n");
    write_file("app.py", "import ctypes\nctypes.CDLL('./own.so').make()\n");
    shell_ok("cc -g -shared -fPIC own.c -o own.so && " RUN " -o p -- " PYTHON " app.py");
    assert_contains(shell_ok("$HEAPSIEVE report p"), "make  own.c:2\n");
}
END_TEST

// Debian's gunicorn runs on Debian's Python, whatever $PYTHON is.
START_TEST(a_leak_under_gunicorn_is_traced_to_its_line) {
    shell_ok("PYTHONPATH=$SOURCE/scripts /usr/bin/python3 -B -m accuracy.gunicorn 600 " RUN
             " -o p/ -- /usr/bin/python3 -B /usr/bin/gunicorn");
    char *line =
        shell_ok("grep -n '  # leak$' $SOURCE/scripts/workloads/sessions.py | cut -d: -f1");
    assert_contains(shell_ok("$HEAPSIEVE report p --top 1"),
                    formatted("remember  sessions.py:%s        in loads (json)", line));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_format_has_the_lines);
    tcase_add_test(tests, a_killed_process_and_its_snapshot_keep_the_lines);
    tcase_add_test(tests, a_diff_names_the_function_that_grew);
    tcase_add_test(tests, top_and_scan_name_the_line_of_a_running_process);
    tcase_add_test(tests, a_users_own_library_keeps_its_c_line);
    tcase_add_test(tests, a_leak_under_gunicorn_is_traced_to_its_line);
}
