// `scan`, `run --scan`, `leaks --scan` and `snapshot --scan`, as a user types them.
#include "report/base/memory.h"
#include "tests/support/profiling.h"

#include <string.h>

enum { ORDER_BYTES = 2008, RECEIPT_BYTES = 312, SESSION_BYTES = 1000 };

// Runs a script while the shop waits, as $pid.
static struct outcome beside_shop(const char *settings, const char *arguments, const char *script) {
    return shell("%s $HOSTS/scan_shop %s >/dev/null 2>&1 & pid=$!; trap 'kill $pid' EXIT\n"
                 "until [ -e ready ]; do sleep 0.01; done; rm ready\n%s",
                 settings, arguments, script);
}

static json_t *json_in(struct outcome outcome) {
    ck_assert_msg(outcome.status == 0, "%s", outcome.err);
    return parse_json(outcome.out);
}

static json_t *row_with(json_t *scan, const char *list, const char *name) {
    json_t *rows = value_at(scan, list);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (json_object_get(row, "frames") ? site_has(row, name)
                                           : !strcmp(string_at(row, "name"), name))
            return row;
    }
    ck_abort_msg("%s has no %s", list, name);
}

static void assert_shop(json_t *scan, int rounds) {
    ck_assert_int_eq(number_at(scan, "lost.direct.bytes"), rounds * ORDER_BYTES);
    ck_assert_int_eq(number_at(scan, "lost.indirect.bytes"), rounds * RECEIPT_BYTES);
    ck_assert_int_eq(number_at(scan, "lost.count"), 2 * rounds);
    ck_assert_int_eq(number_at(row_with(scan, "types", "Session"), "count"), rounds);
    ck_assert_int_eq(number_at(row_with(scan, "roots", "sessions"), "retained_bytes"),
                     rounds * SESSION_BYTES);
}

START_TEST(a_process_with_no_profile_is_scanned) {
    struct outcome outcome =
        beside_shop("", "100 wait",
                    "set -e; $HEAPSIEVE scan $pid -o scan.txt; $HEAPSIEVE scan $pid -o scan.html\n"
                    "$HEAPSIEVE scan $pid --format json --fail-above 232000");
    json_t *scan = json_in(outcome);
    assert_shop(scan, 100);
    ck_assert_str_eq(string_at(row_with(scan, "roots", "sessions"), "kind"), "global");
    ck_assert_int_eq(json_array_size(value_at(scan, "sites")), 0);
    ck_assert_int_le(count_lines(read_file("scan.txt")), 24);
    assert_contains(read_file("scan.txt"), "sessions");
    assert_lacks(formatted("%s%s%s", outcome.out, read_file("scan.txt"), read_file("scan.html")),
                 "SECRET");
    ck_assert_int_eq(beside_shop("", "100 wait", "$HEAPSIEVE scan $pid --fail-above 231999").status,
                     1);
    outcome = beside_shop(
        "", "1 wait", "$HEAPSIEVE scan $pid --fail-above 0 --suppressions <(echo leak:take_order)");
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.out, "Nothing was suppressed");
}
END_TEST

static void assert_covers(json_t *site, const char *view, double bytes) {
    ck_assert_double_le(number_at(site, formatted("%s.bytes_low", view)), bytes);
    ck_assert_double_ge(number_at(site, formatted("%s.bytes_high", view)), bytes);
}

START_TEST(a_profile_gives_each_site_its_holder) {
    json_t *scan = json_in(beside_shop(
        "HEAPSIEVE_SEED=1 HEAPSIEVE_INTERVAL=16K LD_PRELOAD=$LIBRARY", "5000 wait",
        "$HEAPSIEVE snapshot $pid --scan -o saved && $HEAPSIEVE scan $pid --format json"));
    assert_shop(scan, 5000);
    json_t *kept = row_with(scan, "sites", "open_session");
    assert_covers(kept, "reachable", 5000 * SESSION_BYTES);
    assert_covers(row_with(scan, "sites", "print_receipt"), "lost", 5000 * RECEIPT_BYTES);
    ck_assert_int_eq(number_at(kept, "lost.bytes"), 0);
    ck_assert_str_eq(string_at(kept, "held_by.0.root"), "sessions");
    ck_assert_str_eq(string_at(kept, "path.steps.0.type"), "Session");

    json_t *saved =
        json_in(shell("$HEAPSIEVE snapshot saved -o again && $HEAPSIEVE scan again --format json"));
    static const char *const lists[] = {"lost",  "reachable", "roots", "types",
                                        "sizes", "holders",   "sites"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        ck_assert_msg(json_equal(value_at(saved, lists[i]), value_at(scan, lists[i])), "%s differs",
                      lists[i]);
    ck_assert_double_gt(sum_under(report_of("again"), "open_session", "live.bytes"), 0);
}
END_TEST

START_TEST(each_suspect_is_lost_or_held) {
    json_t *leaks = json_in(beside_shop(
        "HEAPSIEVE_SEED=1 HEAPSIEVE_INTERVAL=16K LD_PRELOAD=$LIBRARY", "40 grow",
        "$HEAPSIEVE leaks $pid --scan >text && $HEAPSIEVE leaks $pid --scan --format json"));
    json_t *kept = row_with(leaks, "suspects", "open_session"),
           *lost = row_with(leaks, "suspects", "take_order");
    ck_assert_str_eq(string_at(kept, "scan.held_by.0.root"), "sessions");
    ck_assert_double_eq_tol(number_at(lost, "scan.lost.bytes"), number_at(lost, "bytes"), 2);
    assert_contains(read_file("text"), "         held by sessions\n");
    assert_contains(read_file("text"), "         lost\n");
}
END_TEST

static const struct {
    const char *flags;
    const char *arguments;
    int status;
    const char *words;
} gates[] = {
    {"--interval exact", "10", 0, "take_order"},
    {"--interval exact --fail-above 0", "0", 0, "Next: "},
    {"--interval exact --fail-above 23200", "10", 0, "Next: "},
    {"--interval exact --fail-above 23199", "10", 1, "over --fail-above"},
    {"--interval 1G --fail-above 0", "1", 1, "over --fail-above"},
    {"--interval exact --fail-above 23200", "10 fork", 1, "over --fail-above"},
    {"--interval exact --fail-above 0", "10 fail", 7, "over --fail-above"},
    {"--fail-above 1G", "10 abort", 134, "no process was scanned"},
    // The receipts go with the orders that point to them.
    {"--interval exact --fail-above 0 --suppressions <(echo 'leak:take_order')", "10", 0,
     "uppressed"},
    {"--interval exact --fail-above 0 --suppressions <(echo 'leak:print_receipt')", "10", 1,
     "19.6 KiB"},
    {"--interval 1G --fail-above 0 --suppressions <(echo 'leak:take_order')", "10", 2,
     "--interval exact"},
};

START_TEST(a_run_is_gated) {
    struct outcome outcome =
        shell("ulimit -c 0; $HEAPSIEVE run --seed 1 --scan %s -- $HOSTS/scan_shop %s",
              gates[_i].flags, gates[_i].arguments);
    ck_assert_msg(outcome.status == gates[_i].status, "%d: %s", outcome.status, outcome.err);
    assert_contains(outcome.err, gates[_i].words);
}
END_TEST

START_TEST(a_saved_scan_is_gated_and_suppressed) {
    shell_ok("$HEAPSIEVE run --scan --interval exact -o saved -- $HOSTS/scan_shop 10");
    assert_shop(json_in(shell("$HEAPSIEVE scan saved --format json")), 10);
    ck_assert_int_eq(shell("$HEAPSIEVE scan saved --fail-above 1K").status, 1);
    json_t *scan = json_in(
        shell("$HEAPSIEVE scan saved --format json --suppressions <(echo leak:print_receipt)"));
    ck_assert_int_eq(number_at(scan, "lost.bytes"), 10 * ORDER_BYTES);
    ck_assert_int_eq(number_at(scan, "suppressed.bytes"), 10 * RECEIPT_BYTES);
}
END_TEST

START_TEST(every_block_of_a_large_heap_has_its_stack_or_a_notice_says_why_not) {
    shell_ok("$HEAPSIEVE run --scan --interval exact -o large -- $HOSTS/scan_shop 60000");
    json_t *scan = json_in(shell("$HEAPSIEVE scan large --format json"));
    assert_sum(scan, "take_order", "lost.count",
               60000); // it jumps to print_receipt, so is no caller
    assert_sum(scan, "print_receipt", "lost.count", 60000);
    assert_sum(scan, "open_session", "reachable.count", 60000);
    assert_contains(
        shell("$HEAPSIEVE run --scan --interval exact --max-size 1M -- $HOSTS/scan_shop 2000").err,
        "no room for");
}
END_TEST

static const struct {
    const char *script;
    int status;
    const char *words;
} families[] = {
    {"$HOSTS/scan_shop 0; ./absent; true", 0, "Next: "},
    {"$HOSTS/scan_shop 1 abort; true", 2, "Not scanned"},
    {"env -i $HOSTS/scan_shop 1; true", 2, "ran without the library"},
    {"LD_PRELOAD= $HOSTS/scan_shop 1; true", 2, "ran without the library"},
    {"HEAPSIEVE_OUTPUT=/proc/none $HOSTS/scan_shop 1; true", 2, "lost 2.27 KiB but has no profile"},
};

START_TEST(a_missed_child_keeps_the_gate_from_passing) {
    struct outcome outcome =
        shell("ulimit -c 0; $HEAPSIEVE run --scan --fail-above 1G -o out/ -- sh -c '%s'",
              families[_i].script);
    ck_assert_msg(outcome.status == families[_i].status, "%d: %s", outcome.status, outcome.err);
    char *notices = all_notices_of(json_in(shell("$HEAPSIEVE scan out --format json")));
    assert_contains(families[_i].status ? notices : outcome.err, families[_i].words);
    ck_assert_int_eq(shell("$HEAPSIEVE scan out --fail-above 1G").status, families[_i].status);
}
END_TEST

START_TEST(a_lost_block_of_no_bytes_is_over_a_limit_of_zero) {
    shell_ok("cc -w -o zero -x c - <<<'void *malloc(unsigned long);\n"
             "int main(void) { for (int i = 0; i < 9; i++) malloc(0); }'; echo leak:main >known");
    const char *run = "$HEAPSIEVE run --scan --interval exact";
    ck_assert_int_eq(shell("%s -o saved --fail-above 0 -- ./zero", run).status, 1);
    shell_ok("%s --fail-above 0 --suppressions known -- ./zero", run);
    shell_ok("$HEAPSIEVE scan saved --fail-above 1");
    shell_ok("$HEAPSIEVE scan saved --fail-above 0 --suppressions known");
}
END_TEST

static const char *const mistakes[][2] = {
    {"scan", "needs a pid"},
    {"scan absent", "does not exist"},
    {"scan plain", "holds no scan"},
    {"scan $LIBRARY", "A target is a pid, a core file or a saved scan"},
    {"scan plain --fail-above 1M/h", "not a size"},
    {"scan plain --format svg", "text, json or html"},
    {"scan plain -o out.svg", ".txt, .json or .html"},
    {"leaks plain --scan", "holds no scan"},
    {"snapshot plain --scan -o out", "running"},
    {"run --fail-above 0 -- true", "needs --scan"},
    {"run --scan --live 0 -- true", "--live 0"},
};

START_TEST(a_mistake_is_named) {
    struct outcome outcome =
        shell("HEAPSIEVE_OUTPUT=plain LD_PRELOAD=$LIBRARY $HOSTS/scan_shop 1; $HEAPSIEVE %s",
              mistakes[_i][0]);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, mistakes[_i][1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_lost_block_of_no_bytes_is_over_a_limit_of_zero);
    tcase_add_test(tests, a_process_with_no_profile_is_scanned);
    tcase_add_test(tests, a_profile_gives_each_site_its_holder);
    tcase_add_test(tests, each_suspect_is_lost_or_held);
    add_rows(tests, a_run_is_gated, COUNT_OF(gates),
             formatted("%s %s", gates[_i].flags, gates[_i].arguments));
    tcase_add_test(tests, a_saved_scan_is_gated_and_suppressed);
    tcase_add_test(tests, every_block_of_a_large_heap_has_its_stack_or_a_notice_says_why_not);
    add_rows(tests, a_missed_child_keeps_the_gate_from_passing, COUNT_OF(families),
             families[_i].script);
    add_rows(tests, a_mistake_is_named, COUNT_OF(mistakes), mistakes[_i][0]);
}
