// Filters, tables, listings and colour, on a host whose 16 MiB are known to the byte.
#include "report/base/error.h"
#include "report/base/memory.h"
#include "report/base/progress.h"
#include "tests/support/profiling.h"

#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB 1048576.0

static void profile_nested(void) {
    shell_ok(
        "mkdir src && cp $SOURCE/tests/hosts/nested.c src && "
        "gcc -g -pthread $PWD/src/nested.c -o app && $HEAPSIEVE run --interval exact -o p ./app");
}

// With runs of spaces as one.
static char *report_with(const char *flags) {
    return shell_ok("set -o pipefail; $HEAPSIEVE report p %s | tr -s ' '", flags);
}

static const struct {
    const char *flags;
    double mib;
} filters[] = {
    {"--focus descend", 12},
    {"--focus '^leaf$'", 6},
    {"--focus leaf --focus descend", 2},
    {"--focus leaf --ignore descend", 4},
    {"--focus nested.c --ignore 'leaf|pthread'", 10},
    {"--focus src/nested --ignore pthread", 12},
    {"--focus src", 0},
};

START_TEST(filters_narrow_every_format) {
    profile_nested();
    const char *flags = filters[_i].flags;
    double bytes = filters[_i].mib * MIB;
    json_t *report = report_of(formatted("p %s", flags));
    ck_assert_double_eq(sum_under(report, NULL, "live.bytes"), bytes);
    ck_assert_double_eq(number_at(report, "totals.live_bytes"), bytes);
    ck_assert_double_eq(number_at(report, "process.totals.live_bytes"), bytes);
    assert_contains(notices_of(report),
                    bytes ? "of the 16.0 MiB in the peak view" : "no stack is left");
    ck_assert_str_eq(report_with(formatted(
                         "%s --format folded | awk '{ n += $NF } END { print n + 0 }'", flags)),
                     formatted("%.0f\n", bytes));
}
END_TEST

START_TEST(a_filter_says_its_share_and_keeps_each_sites_sizes) {
    profile_nested();
    char *text = report_with("--focus work --sizes");
    assert_contains(text, "this shows 25% of the 16.0 MiB");
    assert_contains(text, " total 4.00 MiB");
    assert_contains(text, "sizes: 100%");
    assert_lacks(text, "descend");
    assert_contains(shell("$HEAPSIEVE report p --focus work --format folded").err, "shows 25%");
    ck_assert_int_eq(shell("$HEAPSIEVE report p --focus work --fail-above 5M").status, 0);
    ck_assert_int_eq(shell("$HEAPSIEVE report p --focus descend --fail-above 5M").status, 1);
}
END_TEST

static const char *const tables[][2] = {
    {"--by function", " 62% 10.0 MiB 75% 12.0 MiB descend\n 37% 6.00 MiB 37% 6.00 MiB leaf\n"},
    {"--cum", " . 75% 12.0 MiB main\n 62% 10.0 MiB 75% 12.0 MiB descend\n"},
    {"--by line", " . 69% 11.0 MiB descend nested.c:18\n"},
    {"--by module", " 100% 16.0 MiB 100% 16.0 MiB app\n"},
    {"--by thread", " 75% 12.0 MiB app\n 25% 4.00 MiB worker\n"},
    {"--by stack", " 25% 4.00 MiB 1\n > leaf nested.c:11\n work nested.c:26\n"},
    {"--tree", " 75% 12.0 MiB ├ main\n 75% 12.0 MiB │ descend\n 12% 2.00 MiB │ leaf\n"
               " 25% 4.00 MiB └ work\n 25% 4.00 MiB leaf\n"},
    {"--tree --top 1", "callers first\n 75% 12.0 MiB main\n"},
    {"--list descend", "descend\n12.0 MiB with all that it calls, or 75% of the peak view\n"},
    {"--list descend", "\n10.0 MiB 10.0 MiB 16 kept = malloc(MIB);"},
    {"--list 'le.f'", "\n6.00 MiB 6.00 MiB 11 kept = malloc(bytes);\n 12 }\n"},
    {"", " descend nested.c:16\n from main\n"},
};

START_TEST(tables_count_recursion_once) {
    profile_nested();
    assert_contains(report_with(tables[_i][0]), tables[_i][1]);
}
END_TEST

START_TEST(sampled_columns_have_error_bars) {
    shell_ok("$HEAPSIEVE run --interval 256K -o p $HOSTS/nested");
    shell_ok("$HEAPSIEVE report p --by function | grep '±.*±.* descend'");
}
END_TEST

START_TEST(a_listing_says_when_its_source_may_be_wrong) {
    profile_nested();
    forget_disk_waits("p");
    assert_lacks(report_with("--list leaf"), "Note:");
    shell_ok("mv src moved");
    char *text = report_with("--list leaf");
    assert_contains(text, "The source cannot be read: No such file");
    assert_contains(text, "6.00 MiB 6.00 MiB 11\n");
    assert_contains(report_with("--list leaf --source moved"), "11 kept = malloc(bytes);");
    shell_ok("touch -d tomorrow moved/nested.c app");
    assert_contains(report_with("--list leaf --source moved"), "newer than the binary");
    shell_ok("echo >moved/nested.c");
    assert_contains(report_with("--list leaf --source moved"), "has no line 11");
}
END_TEST

static const char *const refusals[][2] = {
    {"--focus '('", "not a regular expression"},
    {"--focus typo --fail-above 1M", "no stack is left"},
    {"--by file", "Try function, line"},
    {"--by line --format json", "--by is for text only"},
    {"--tree -o out.svg", "--tree is for text only"},
    {"--cum --beside text,pprof", "--cum is for text only"},
    {"--tree --list leaf", "different tables"},
    {"--tree --cum", "--cum sorts only"},
    {"--tree --sizes", "--sizes is for"},
    {"--source src", "--source is for --list"},
    {"--list typo", "names no function in the peak view"},
    {"--color always --format json", "is for text"},
    {"--color red", "Try auto, always or never"},
};

START_TEST(a_flag_that_cannot_work_is_refused) {
    profile_nested();
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct outcome outcome = shell("$HEAPSIEVE report p %s", refusals[i][0]);
        ck_assert_int_eq(outcome.status, 2);
        ck_assert_str_eq(outcome.out, "");
        assert_contains(outcome.err, refusals[i][1]);
    }
}
END_TEST

static char *on_terminal(const char *command) {
    return shell_ok("env -u NO_COLOR -u COLUMNS TERM=xterm script -qec '%s' /dev/null", command);
}

static const char *const coloured[] = {"report", "leaks", "stats"};

START_TEST(colour_is_for_terminals_that_want_it) {
    profile_nested();
    char *command = formatted("$HEAPSIEVE %s p", coloured[_i]), *plain = shell_ok("%s", command);
    assert_lacks(plain, "\033");
    assert_contains(on_terminal(command), "\033[1m");
    assert_lacks(on_terminal(formatted("NO_COLOR=1 %s", command)), "\033[1m");
    assert_lacks(on_terminal(formatted("TERM=dumb %s", command)), "\033");
    assert_lacks(on_terminal(formatted("%s --color never", command)), "\033[1m");
    assert_contains(shell_ok("NO_COLOR=1 %s --color always", command), "\033[1m");
    ck_assert_str_eq(shell_ok("%s --color always | sed 's/\033[[][0-9;]*m//g'", command), plain);
}
END_TEST

START_TEST(long_names_lose_their_outer_scopes_to_fit) {
    shell_ok(
        "echo 'namespace a_company_name::a_storage_engine::an_inner_detail { template <class T> "
        "T *make_table() { return new T[1000]; } } int main() { return !a_company_name::"
        "a_storage_engine::an_inner_detail::make_table<long>(); }' >a.cpp && g++ -g a.cpp && "
        "$HEAPSIEVE run --interval exact -o p ./a.out");
    assert_contains(on_terminal("stty cols 80; $HEAPSIEVE report p --color never"),
                    "  an_inner_detail::make_table  a.cpp:1\r\n");
    assert_contains(on_terminal("stty cols 160; $HEAPSIEVE report p --color never"),
                    "  a_company_name::a_storage_engine::an_inner_detail::make_table  a.cpp:1\r\n");
}
END_TEST

// Works until it is sent a line, which is only once it has said that it is busy.
START_TEST(long_work_shows_progress_and_then_erases_it) {
    int terminal;
    setenv("TERM", "xterm", true);
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    ck_assert_int_ge(child, 0);
    if (!child) {
        progress_show("reading", "/lib/slow\033.so");
        getchar();
        complain("done");
        _exit(0);
    }
    char text[4096] = "";
    bool has_answered = false;
    for (size_t bytes = 0; bytes + 1 < sizeof text && read(terminal, text + bytes, 1) == 1; bytes++)
        if (!has_answered && strstr(text, " s, reading slow\\x1b.so"))
            has_answered = write(terminal, "\n", 1) == 1;
    ck_assert(has_answered);
    assert_contains(text, "\r\033[Kheapsieve: done\r\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, long_work_shows_progress_and_then_erases_it);
    tcase_add_loop_test(tests, filters_narrow_every_format, 0, COUNT_OF(filters));
    tcase_add_test(tests, a_filter_says_its_share_and_keeps_each_sites_sizes);
    tcase_add_loop_test(tests, tables_count_recursion_once, 0, COUNT_OF(tables));
    tcase_add_test(tests, sampled_columns_have_error_bars);
    tcase_add_test(tests, a_listing_says_when_its_source_may_be_wrong);
    tcase_add_test(tests, a_flag_that_cannot_work_is_refused);
    tcase_add_loop_test(tests, colour_is_for_terminals_that_want_it, 0, COUNT_OF(coloured));
    tcase_add_test(tests, long_names_lose_their_outer_scopes_to_fit);
}
