// --measure count: what it ranks and draws, and its gate's error rates against exact runs.
#include "report/diff/gate.h"
#include "report/model/merge.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { PAIRS = 100 };

#define COUNT "$HEAPSIEVE report --measure count "

static void record(const char *output, const char *interval, const char *arguments) {
    shell_ok(
        "HEAPSIEVE_OUTPUT=%s HEAPSIEVE_INTERVAL=%s HEAPSIEVE_SEED=$(cksum <<<%s | cut -d' ' -f1) "
        "LD_PRELOAD=$LIBRARY $HOSTS/calls %s",
        output, interval, output, arguments);
}

static void assert_in_order(const char *text, const char *first, const char *second) {
    assert_contains(text, first);
    assert_contains(text, second);
    ck_assert_msg(strstr(text, first) < strstr(text, second), "%s is first in:\n%.3000s", second,
                  text);
}

static const struct {
    const char *flags;
    const char *figure; // of the 3,000 ints, among 4,065 allocations
} layouts[] = {
    {"", "74%     3.00k          11.7 KiB  make_ints"},
    {"--by stack", "74%     3.00k          11.7 KiB\n"},
    {"--by function", "74%     3.00k           74%     3.00k          make_ints"},
    {"--tree -n all", "74%     3.00k          │ ├ make_ints"},
    {"--list make_", "3.00k allocations with all that it calls, or 74%"},
    {"--format svg", "3.00k allocations, 74% of all"},
    {"--format json", "\"measure\": \"count\""},
};

START_TEST(the_site_with_most_calls_comes_first) {
    record("p", "exact", "1000 3000");
    const char *text = shell_ok(COUNT "p %s", layouts[_i].flags);
    assert_contains(text, layouts[_i].figure);
    assert_in_order(text, "make_ints", "make_records");
    assert_in_order(text, "make_records", "make_buffers");
    text = shell_ok("$HEAPSIEVE report p --view total %s", layouts[_i].flags);
    ck_assert(strstr(text, "make_buffers") &&
              strstr(text, "make_") == strstr(text, "make_buffers"));
}

START_TEST(the_headline_and_the_folded_stacks_count_allocations) {
    record("p", "exact", "1000 3000");
    assert_contains(shell_ok(COUNT "p"), "allocations; 4065 recorded; 98% temporary");
    assert_contains(shell_ok(COUNT "p --focus make_ints"), "74% of the 4.07k allocations");
    ck_assert_str_eq(shell_ok(COUNT "p --format folded | grep make_ | sed 's/.* //'"),
                     "64\n1000\n3000\n");
    assert_in_order(shell_ok(COUNT "p --view live"), "make_buffers", "libstdc++");
}

START_TEST(pprof_opens_with_the_counts) {
    record("p", "exact", "1000 3000");
    record("q", "exact", "1000 5000");
    shell_ok(COUNT "p -o p.pb.gz && $HEAPSIEVE diff p q --measure count -o d.pb.gz");
    const char *text = shell_ok("go tool pprof -top -cum p.pb.gz");
    assert_contains(text, "Type: alloc_objects");
    assert_contains(text, "of 4065 total");
    text = shell_ok("go tool pprof -top -cum d.pb.gz");
    assert_contains(text, "Type: alloc_objects");
    assert_contains(text, "accounting for 2000,");
}

START_TEST(processes_are_ranked_by_their_calls) {
    record("large", "exact", "2000 0");
    record("busy", "exact", "0 3000");
    assert_in_order(shell_ok(COUNT "large busy | tail -n+2"), "calls 0 3000", "calls 2000 0");
    assert_in_order(shell_ok("$HEAPSIEVE report --view total large busy | tail -n+2"),
                    "calls 2000 0", "calls 0 3000");
}

START_TEST(top_ranks_by_calls) {
    const char *text = shell_ok(
        "HEAPSIEVE_OUTPUT=p HEAPSIEVE_INTERVAL=4K HEAPSIEVE_SEED=1 LD_PRELOAD=$LIBRARY "
        "$HOSTS/calls 1000 5000 60 & "
        "trap \"kill $!\" EXIT; until $HEAPSIEVE report $! 2>&1 --view total | grep -q make_ints; "
        "do kill -0 $! || exit; done; "
        "$HEAPSIEVE top $! --measure count -d 0.3 && $HEAPSIEVE top $! --sort allocation -d 0.3");
    assert_contains(text, " allocations ±");
    assert_in_order(text, "make_ints", "make_records");
    assert_in_order(strstr(text, "sites by allocation\n"), "make_records", "make_ints");
}

START_TEST(a_million_more_ints_fail_the_gate) {
    record("before", "auto", "500000 0");
    record("after", "auto", "500000 1000000");
    shell_ok("$HEAPSIEVE diff before after --fail-above 10%%");
    struct outcome outcome =
        shell("$HEAPSIEVE diff before after --fail-above 10%% --measure count");
    assert_contains(outcome.err, "The site that grew most is make_ints");
    ck_assert_int_eq(outcome.status, 1);
}

START_TEST(a_diff_keeps_its_bytes_beside_the_counts) {
    record("before", "exact", "1000 0");
    record("after", "exact", "900 3000");
    json_t *diff =
        parse_json(shell_ok("$HEAPSIEVE diff before after --measure count --format json"));
    ck_assert_str_eq(string_at(diff, "measure"), "count");
    ck_assert_double_eq(number_at(diff, "totals.change_count"), 2900);
    ck_assert_double_eq(number_at(diff, "totals.change_high"), 2900);
    ck_assert_double_eq(number_at(diff, "totals.change_bytes"), 3000 * 4 - 100 * 64);
    ck_assert_double_eq(number_at(diff, "sites.0.after_count"), 3000);
    ck_assert_double_eq(number_at(diff, "sites.0.after_bytes"), 3000 * 4);
    ck_assert_double_eq(number_at(diff, "sites.1.change_count"), -100);
    assert_contains(shell_ok("$HEAPSIEVE diff before after --measure count --format svg"),
                    "Change in total allocations, 1.06k to 3.97k");
}

// "few" has 1,065 allocations and "many" has 4,065. No sample is likely to hit the ints of "thin".
static const struct {
    const char *arguments;
    int status;
    const char *complaint;
} verdicts[] = {
    {"report many --fail-above 4065", 0, ""},
    {"report many --fail-above 4.065k", 0, ""},
    {"report many --fail-above 4064", 1, "total allocations come to 4065"},
    {"report many --fail-above 4K", 1, "above the limit of 4K"},
    {"report many --view live --fail-above 64", 1, "live blocks come to 65"},
    {"report many --focus make_records --fail-above 1k", 0, ""},
    {"report thin --fail-above 2k", 2, "too few samples"},
    {"report thin --focus make_ --fail-above 2k", 2, "too few samples"},
    {"report thin --fail-above 1G", 0, ""},
    {"report many --fail-above 5MiB", 2, "5MiB is not a number of allocations,"},
    {"report many --fail-above 100B", 2, "not a number of allocations"},
    {"report many --fail-above 10%", 2, "not a number of allocations"},
    {"report many --measure calls", 2, "is not a measure. Try bytes or count."},
    {"diff few many --fail-above 3000", 0, ""},
    {"diff few many --fail-above 2999", 1, "total allocations grew by 3000"},
    {"diff few many --fail-above 282%", 0, ""},
    {"diff few many --fail-above 281%", 1, "grew most is make_ints"},
    {"diff many few --fail-above 0", 0, ""},
    {"diff few thin --fail-above 100%", 2, "too few samples"},
    {"diff few many --fail-above 1MB", 2, "not a number of allocations or a percentage"},
    {"diff few many --fail-above -1", 2, "not a number of allocations"},
};

START_TEST(the_status_is_the_verdict) {
    record("few", "exact", "1000 0");
    record("many", "exact", "1000 3000");
    record("thin", "1M", "0 3000");
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        struct outcome outcome = shell("$HEAPSIEVE %s --measure count", verdicts[i].arguments);
        assert_contains(outcome.err, verdicts[i].complaint);
        ck_assert_msg(outcome.status == verdicts[i].status, "%s gave %d", verdicts[i].arguments,
                      outcome.status);
    }
}

// The total of bytes is counted, and does not need them.
START_TEST(a_count_needs_the_samples_that_were_dropped) {
    struct hs_header *profile = new_profile("app", "");
    add_site(profile, 0, 1000);
    profile->samples = profile->dropped_samples = 1;
    save_profile(profile, "p");
    shell_ok("$HEAPSIEVE report p --view total --fail-above 1M");
    struct outcome outcome = shell(COUNT "p --fail-above 1M");
    assert_contains(outcome.err, "dropped over 1%");
    ck_assert_int_eq(outcome.status, 2);
}

// A sample of weight 100, of which the peak's correction has left a hundredth.
START_TEST(a_corrected_peak_keeps_the_weight_of_its_samples) {
    struct sums sums = {.views[VIEW_PEAK] = {64, 1, 64 * 64 * 9900, 1, 9900},
                        .peak_bytes.excess = 64 * 99,
                        .peak_count.excess = 99,
                        .max_interval_bytes = 6400};
    ck_assert_double_eq_tol(sums_count_interval(&sums, VIEW_PEAK).high, 557, 10); // Poisson's 5.57
}

static struct model load(const char *path) {
    struct targets targets = {0};
    struct model model;
    ck_assert(targets_add(&targets, path));
    ck_assert(model_load(&model, &targets));
    model.measure = MEASURE_COUNT;
    return model;
}

// Each worse run has a fifth more allocations, all of them ints.
static const struct {
    const char *interval;
    int least_passed;
    int least_caught;
} samplings[] = {{"4K", 95, 95}, {"64K", 0, 0}};

START_TEST(noise_raises_no_alarm_and_hides_no_regression) {
    shell_ok("record() { HEAPSIEVE_OUTPUT=$1$i HEAPSIEVE_SEED=$((++seed)) HEAPSIEVE_INTERVAL=$3 "
             "HEAPSIEVE_DEPTH=2 "
             "LD_PRELOAD=$LIBRARY $HOSTS/calls 200000 $2; }; seed=%d; record truth 40000 exact; "
             "for i in {1..%d}; do every=%s; record before 0 $every; record same 0 $every; record "
             "worse 40000 $every; done",
             1000 * _i, PAIRS, samplings[_i].interval);
    ck_assert(freopen("complaints", "w", stderr));
    const double truth = load("truth").sums.views[VIEW_TOTAL].count;
    ck_assert_double_eq(truth, 240065);
    const struct limit tenth = {"10%", 0, 0.1}, under = {"under", truth - 1, 0},
                       at = {"at", truth, 0};
    int same[3] = {0}, worse[3] = {0}, wrong_passes = 0, wrong_failures = 0;
    for (int i = 1; i <= PAIRS; i++) {
        struct model quiet[] = {load(formatted("before%d", i)), load(formatted("same%d", i))};
        struct model loud[] = {quiet[BEFORE], load(formatted("worse%d", i))};
        struct comparison comparison = compare_models(quiet, VIEW_TOTAL, NULL);
        same[gate_change(&comparison, tenth)]++;
        comparison = compare_models(loud, VIEW_TOTAL, NULL);
        worse[gate_change(&comparison, tenth)]++;
        wrong_passes += gate_budget(&loud[AFTER], VIEW_TOTAL, under) == 0;
        wrong_failures += gate_budget(&loud[AFTER], VIEW_TOTAL, at) == 1;
    }
    printf("%s: statuses 0, 1, 2 are %d, %d, %d if the same and %d, %d, %d if worse; a budget at "
           "the truth has %d wrong passes and %d wrong failures\n",
           samplings[_i].interval, same[0], same[1], same[2], worse[0], worse[1], worse[2],
           wrong_passes, wrong_failures);
    fflush(stdout);
    ck_assert_int_le(same[1], 1);
    ck_assert_int_le(worse[0], 1);
    ck_assert_int_ge(same[0], samplings[_i].least_passed);
    ck_assert_int_ge(worse[1], samplings[_i].least_caught);
    ck_assert_int_le(wrong_passes, 7); // at 2.5% each, more has a chance of 0.4%
    ck_assert_int_le(wrong_failures, 7);
}

void add_tests(TCase *tests) {
    add_rows(tests, the_site_with_most_calls_comes_first, COUNT_OF(layouts),
             *layouts[_i].flags ? layouts[_i].flags : "sites");
    tcase_add_test(tests, the_headline_and_the_folded_stacks_count_allocations);
    tcase_add_test(tests, processes_are_ranked_by_their_calls);
    tcase_add_test(tests, pprof_opens_with_the_counts);
    tcase_add_test(tests, top_ranks_by_calls);
    tcase_add_test(tests, a_million_more_ints_fail_the_gate);
    tcase_add_test(tests, a_diff_keeps_its_bytes_beside_the_counts);
    tcase_add_test(tests, the_status_is_the_verdict);
    tcase_add_test(tests, a_count_needs_the_samples_that_were_dropped);
    tcase_add_test(tests, a_corrected_peak_keeps_the_weight_of_its_samples);
    add_rows(tests, noise_raises_no_alarm_and_hides_no_regression, COUNT_OF(samplings),
             samplings[_i].interval);
}
