// The formats agree with each other and with pprof, and stay well formed.
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

// 300 sites whose fractions of a byte would be lost if each were rounded alone.
static json_t *save_fractions(void) {
    struct hs_header *profile = new_profile("app", "-x");
    hs_ref library = add_module(profile, "/gone/lib.so");
    profile->program = add_module(profile, "/gone/app");
    hs_ref outer = add_frame(profile, 0, profile->program, 0x10);
    for (uint32_t i = 0; i < 300; i++) {
        struct hs_site *site = add_site(profile, add_frame(profile, outer, library, i), 1000.4 + i);
        site->max_interval_bytes = 512;
        site->peak_generation = 1;
        site->live.bytes /= 4;
        site->at_peak.bytes = site->total.bytes / 2;
        site->temporary.bytes = site->total.bytes / 10;
        if (i == 0) site->stack_end = HS_STACK_DEEP;
    }
    save_profile(profile, "p");
    return report_of("p");
}

static const struct {
    const char *view, *type;
    double bytes;
} views[] = {{"total", "alloc_space", 344970},
             {"live", "inuse_space", 86242.5},
             {"peak", "peak_space", 172485},
             {"temporary", "temporary_space", 34497}};

START_TEST(pprof_and_folded_agree_with_our_totals) {
    double ours = number_at(save_fractions(), formatted("totals.%s.bytes", views[_i].view));
    ck_assert_double_eq_tol(ours, views[_i].bytes, 0.51);
    shell_ok("$HEAPSIEVE report p --view %s -o p.pb.gz", views[_i].view);
    char *top = shell_ok("go tool pprof -top -unit=B p.pb.gz 2>&1");
    assert_contains(top, "File: app\n");
    assert_contains(top, formatted("Type: %s\n", views[_i].type));
    const char *total = strstr(strstr(top, "Showing nodes"), "% of ") + strlen("% of ");
    ck_assert_double_eq_tol(strtod(total, NULL), views[_i].bytes, 0.51);
    char *traces = shell_ok("go tool pprof -traces -unit=B p.pb.gz | "
                            "awk '$1 ~ /^[0-9]+B$/ {sum += $1} END {print sum}'");
    ck_assert_double_eq_tol(strtod(traces, NULL), views[_i].bytes, 0.51);
    char *folded = shell_ok("$HEAPSIEVE report p --view %s --format folded | "
                            "awk '{sum += $NF} END {print sum}'",
                            views[_i].view);
    ck_assert_double_eq_tol(strtod(folded, NULL), views[_i].bytes, 0.51);
}
END_TEST

START_TEST(pprof_is_laid_out_as_go_does) {
    save_fractions();
    char *raw = shell_ok("$HEAPSIEVE report p -o p.pb.gz && go tool pprof -raw p.pb.gz");
    assert_contains(raw, "PeriodType: space bytes");
    assert_contains(raw, "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/");
    assert_contains(raw, "Mappings\n1: 0x0/0x100000/0x0 /gone/app");
    assert_contains(shell_ok("$HEAPSIEVE report p --view total --format folded"),
                    "[cut];app+0x10;lib.so+0x0 1000\napp+0x10;lib.so+0x1 1002\n");
}
END_TEST

START_TEST(pprof_has_labels_and_the_time_of_the_last_event) {
    struct hs_header *profile = new_profile("app", "-x");
    profile->pid = 4242;
    profile->started_unix_ns = UINT64_C(1700000000000000000);
    profile->updated_ns = UINT64_C(7200000000000);
    add_site(profile, add_frame(profile, 0, add_module(profile, "/gone/app"), 1), 100);
    save_profile(profile, "p");
    char *raw = shell_ok("$HEAPSIEVE report p -o p.pb.gz && TZ=UTC go tool pprof -raw p.pb.gz");
    assert_contains(raw, "Time: 2023-11-15 00:13:20 ");
    assert_contains(raw, "program:[app]");
    assert_contains(raw, "pid:[4242]");
    assert_contains(shell_ok("go tool pprof -top -tagfocus=pid=4242 p.pb.gz"), "app+0x");
    assert_lacks(shell_ok("go tool pprof -top -tagfocus=pid=4243 p.pb.gz"), "app+0x");
}
END_TEST

START_TEST(text_fits_a_screen) {
    save_fractions();
    char *text = shell_ok("$HEAPSIEVE report p");
    ck_assert_int_le(count_lines(text), 24);
    assert_contains(text, "more sites");
    ck_assert_int_le(strtol(shell_ok("$HEAPSIEVE report p | LC_ALL=C.UTF-8 wc -L"), NULL, 10), 80);
    assert_lacks(shell_ok("$HEAPSIEVE report p --top all"), "more sites");
}
END_TEST

START_TEST(hostile_strings_stay_text) {
    const char *hostile = "a\"b\\c;d\ne\033[31m\xff\xc2\x9b\xed\xa0\x80é";
    struct hs_header *profile = new_profile(hostile, hostile);
    add_site(profile, add_frame(profile, 0, add_module(profile, hostile), 1), 100);
    save_profile(profile, "p");
    ck_assert_str_eq(string_at(report_of("p"), "process.command.1"),
                     "a\"b\\c;d\ne\033[31m\ufffd\xc2\x9b\ufffd\ufffd\ufffdé");
    ck_assert_str_eq(shell_ok("$HEAPSIEVE report p --format folded"),
                     "a\"b\\c:d\\x0ae\\x1b[31m\\xff\\xc2\\x9b\\xed\\xa0\\x80é+0x1 100\n");
    char *text = shell_ok("set -o pipefail; ($HEAPSIEVE report p && $HEAPSIEVE report p -o p.pb.gz "
                          "&& go tool pprof -raw p.pb.gz) | iconv -f UTF-8 -t UTF-8");
    assert_lacks(text, "\033");
    assert_lacks(text, "d\ne");
}
END_TEST

START_TEST(beside_is_silent_and_private_and_overwrites_nothing) {
    save_fractions();
    ck_assert_str_eq(shell_ok("mv p a.heap; echo mine >a.txt; "
                              "$HEAPSIEVE report --beside text,json,pprof,folded -- a.heap 2>&1"),
                     "");
    ck_assert_str_eq(read_file("a.txt"), "mine\n");
    ck_assert_str_eq(shell_ok("stat -c %%a a.1.txt a.json a.pb.gz a.folded | uniq"), "600\n");
    ck_assert_str_eq(read_file("a.1.txt"), shell_ok("$HEAPSIEVE report a.heap"));
}
END_TEST

static const char *const bad_usage[][2] = {
    {"report", "needs a profile"},
    {"report p --view big", "not a view"},
    {"report p --format xml", "not a format"},
    {"report p --view", "needs a value"},
    {"report p --wide", "no flag --wide"},
    {"report p --top -1", "not a number"},
    {"report p -o out.xml", "implies no format"},
    {"report p --format text -o p", "is a profile"},
    {"report p -o gone/out.txt", "cannot write gone/out.txt"},
    {"report p >/dev/full", "No space left"},
    {"repot p", "not a command"},
};

START_TEST(bad_usage_gets_one_line) {
    save_fractions();
    struct outcome outcome = shell("$HEAPSIEVE %s", bad_usage[_i][0]);
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, bad_usage[_i][1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, pprof_and_folded_agree_with_our_totals, 0, 4);
    tcase_add_test(tests, pprof_is_laid_out_as_go_does);
    tcase_add_test(tests, pprof_has_labels_and_the_time_of_the_last_event);
    tcase_add_test(tests, text_fits_a_screen);
    tcase_add_test(tests, hostile_strings_stay_text);
    tcase_add_test(tests, beside_is_silent_and_private_and_overwrites_nothing);
    tcase_add_loop_test(tests, bad_usage_gets_one_line, 0, sizeof bad_usage / sizeof *bad_usage);
}
