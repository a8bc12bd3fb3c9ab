// What every test program shares: a main, a scratch directory, a shell and the JSON report.
// Each test runs in a process of its own, so what these functions allocate is never freed.
#ifndef HEAPSIEVE_TESTS_SUPPORT_H
#define HEAPSIEVE_TESTS_SUPPORT_H

#include <check.h>
#include <jansson.h>
#include <stdbool.h>

// Each test program defines this. Every test starts in an empty directory of its own.
void add_tests(TCase *tests);

// Adds a test that runs with `_i` as `index`. Failures and the .skip lists call it
// "TEST: ROW", or "TEST" if `row` is NULL. A program's --list prints those names.
void add_row(TCase *tests, const TTest *test, int index, const char *row);

// Adds `count` rows, each named by `row`, an expression of `_i`.
#define add_rows(tests, test, count, row) \
    for (int _i = 0; _i < (int)(count); _i++) add_row(tests, test, _i, row)

#undef tcase_add_test
#undef tcase_add_loop_test
#define tcase_add_test(tests, test) add_row(tests, test, 0, NULL)
#define tcase_add_loop_test(tests, test, first, end) \
    for (int _i = (first); _i < (int)(end); _i++) add_row(tests, test, _i, NULL)

// A command as a row's name: "$HOSTS/known peak" gives "known peak".
char *without_directories(const char *command);

// The lines of a file other than blank ones and comments, and then NULL.
char **read_entries(const char *path);

// Whether an entry of a .skip list, in which * stands for any text, is the row or its test.
bool entry_matches(const char *entry, const char *name);

struct outcome {
    int status; // the exit status, or 128 plus the signal
    char *out;
    char *err;
};

// Runs a command under bash, with no input. It may use $HEAPSIEVE (the command), $LIBRARY,
// $HOSTS, $PLUGINS, $BUILD and $SOURCE, which are absolute paths.
struct outcome shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Likewise, but fails the test unless the status is zero. Returns the standard output.
char *shell_ok(const char *format, ...) __attribute__((format(printf, 1, 2)));

char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *read_file(const char *path);
int count_lines(const char *text);

#define assert_contains(text, part) \
    ck_assert_msg(strstr((text), (part)), "\"%s\" is not in:\n%.3000s", (part), (text))
#define assert_lacks(text, part) \
    ck_assert_msg(!strstr((text), (part)), "\"%s\" is in:\n%.3000s", (part), (text))

json_t *parse_json(const char *text);

// The JSON report of a target, which the shell expands.
json_t *report_of(const char *target);

// The value at a path such as "totals.live_bytes" or "sites.0.total". Fails the test if absent.
json_t *value_at(json_t *root, const char *path);
double number_at(json_t *root, const char *path);
const char *string_at(json_t *root, const char *path);

// Whether a function whose name holds `function` is on the site's stack.
bool site_has(json_t *site, const char *function);

// The sum of a field such as "live.bytes" over the sites that have `function`, or all if NULL.
double sum_under(json_t *report, const char *function, const char *field);

// The report's notices, one a line.
char *all_notices_of(json_t *report);

// Likewise, but without that of a wait for the disk, if a profile records one that long. A busy
// machine can add it to any run.
char *notices_of(json_t *report);

#endif
