// --fail-above: its error rates on real runs, and what it refuses to judge.
#include "report/diff/gate.h"
#include "report/model/merge.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { PAIRS = 100 };

// At one sample for 16 blocks. Each block is allocated twice, so either way the view has 2,000.
static const struct {
    enum view view;
    int blocks;
} runs[] = {{VIEW_TOTAL, 16500}, {VIEW_PEAK, 33000}, {VIEW_LIVE, 33000}};

// One frame is enough, and spares 300 readings of the C library's debug file.
#define RECORD "HEAPSIEVE_INTERVAL=4K HEAPSIEVE_DEPTH=1 LD_PRELOAD=$LIBRARY"

static struct model load(const char *stem, int number) {
    struct targets targets = {0};
    struct model model;
    ck_assert(targets_add(&targets, formatted("%s%d", stem, number)));
    ck_assert(model_load(&model, &targets));
    return model;
}

START_TEST(noise_passes_and_a_regression_fails) {
    shell_ok("record() { HEAPSIEVE_OUTPUT=$1$i HEAPSIEVE_SEED=$((++seed)) " RECORD
             " $HOSTS/regressing %d $2; }; seed=%d; "
             "for i in {1..%d}; do record before; record same; record worse 20; done",
             runs[_i].blocks, 1000 * _i, PAIRS);
    ck_assert(freopen("complaints", "w", stderr));
    struct limit limit;
    ck_assert(limit_parse("10%", true, &limit));
    int false_alarms = 0, false_sites = 0, caught = 0;
    for (int i = 1; i <= PAIRS; i++) {
        struct model same[] = {load("before", i), load("same", i)};
        struct model worse[] = {same[BEFORE], load("worse", i)};
        struct comparison quiet = compare_models(same, runs[_i].view, NULL);
        struct comparison loud = compare_models(worse, runs[_i].view, NULL);
        ck_assert_double_eq_tol(quiet.whole.sides[BEFORE].samples, 2000, 250);
        false_alarms += gate_change(&quiet, limit) != 0;
        false_sites += quiet.sites.items[0]->change.is_real;
        const struct branch *first = loud.sites.items[0];
        caught += gate_change(&loud, limit) == 1 && first->change.is_real &&
                  strcmp(first->name, "heaviest") == 0;
    }
    printf("%s: %d false alarms, %d false sites and %d regressions named in %d\n",
           view_names[runs[_i].view], false_alarms, false_sites, caught, PAIRS);
    fflush(stdout);
    ck_assert_int_le(false_alarms, 1);
    ck_assert_int_le(false_sites, 4); // at 1% a pair, more has a chance of 0.3%
    ck_assert_int_ge(caught, 95);
}

static void record(const char *output, const char *settings, const char *arguments) {
    shell_ok("env HEAPSIEVE_OUTPUT=%s HEAPSIEVE_SEED=$(cksum <<<%s | cut -d' ' -f1) " RECORD
             " %s $HOSTS/regressing %s",
             output, output, settings, arguments);
}

// "small" holds 7.8 MiB and allocates 15.6; "large" has a fifth more.
static const struct {
    const char *arguments;
    int status;
    const char *complaint;
} verdicts[] = {
    {"diff small large --fail-above 10%", 1, "grew most is heaviest"},
    {"diff small large --fail-above 19.9%", 1, "above the limit of 19.9%"},
    {"diff small large --fail-above 20.1%", 0, ""},
    {"diff small large --fail-above 3M", 1, "total bytes grew by 3.1"},
    {"diff small large --fail-above 4M", 0, ""},
    {"diff large small --fail-above 0", 0, ""},
    {"diff small large --view peak --fail-above 10% -o out.json", 1, "peak bytes grew"},
    {"diff small thin --fail-above 10%", 0, ""},
    {"diff small thin --view peak --fail-above 10%", 2, "too few samples"},
    {"diff thin thin --view live --fail-above 10%", 2, "too few samples"},
    {"diff small stopped --fail-above 10%", 2, "after did not see all"},
    {"diff stopped small --fail-above 10%", 2, "before did not see all"},
    {"diff small large --view mapped --fail-above 10%", 2, "--mmap 1"},
    {"diff small large --fail-above -5%", 2, "not a size or a percentage"},
    {"diff small large --fail-above nan%", 2, "not a size or a percentage"},
    {"diff small --fail-above 10%", 2, "needs two profiles"},
    {"report small --fail-above 7M", 1, "peak bytes come to"},
    {"report small --fail-above 9M", 0, ""},
    {"report small --view total --fail-above 15M", 1, "total bytes come to 15.6 MiB"},
    {"report small --view total --focus heaviest --fail-above 8M", 0, ""},
    {"report small --view total --focus heaviest --fail-above 4M", 1, "total bytes come to"},
    {"report thin --fail-above 9M", 2, "too few samples"},
    {"report thin --fail-above 1G", 0, ""},
    {"report stopped --fail-above 1G", 2, "did not see all"},
    {"report small --fail-above 10%", 2, "is not a size. Try"},
};

START_TEST(the_status_is_the_verdict) {
    record("small", "", "32000");
    record("large", "", "32000 20");
    record("thin", "HEAPSIEVE_INTERVAL=1M", "32000");
    record("stopped", "HEAPSIEVE_ENABLED=0", "32000");
    struct outcome outcome = shell("$HEAPSIEVE %s", verdicts[_i].arguments);
    assert_contains(outcome.err, verdicts[_i].complaint);
    ck_assert_int_eq(outcome.status, verdicts[_i].status);
}

// A peak of `bytes`, with this deviation.
static void save_estimate(const char *path, double bytes, double deviation) {
    struct hs_header *profile = new_profile("app", "");
    struct hs_site *site = add_site(profile, 0, bytes);
    site->live.variance = deviation * deviation;
    site->max_interval_bytes = site->live.variance / bytes;
    site->live.samples = bytes / site->max_interval_bytes;
    site->total = site->live;
    save_profile(profile, path);
}

// Against 1,000,000 with the same deviation, or against a budget of 1,100,000.
static const struct {
    double bytes;
    double deviation;
    int change_status;
    int budget_status;
} straddles[] = {
    {1050000, 10000, 0, 0}, {1090000, 10000, 2, 2}, {1110000, 10000, 1, 2},
    {1130000, 10000, 1, 1}, {1110000, 30000, 2, 2}, {1000000, 90000, 2, 2},
};

START_TEST(growth_that_may_reach_the_limit_does_not_pass) {
    save_estimate("before", 1000000, straddles[_i].deviation);
    save_estimate("after", straddles[_i].bytes, straddles[_i].deviation);
    ck_assert_int_eq(shell("$HEAPSIEVE diff before after --view live --fail-above 10%%").status,
                     straddles[_i].change_status);
    ck_assert_int_eq(shell("$HEAPSIEVE report after --view live --fail-above 1100000").status,
                     straddles[_i].budget_status);
}

START_TEST(a_pass_says_what_the_noise_could_hide) {
    save_estimate("same", 1000000, 50000);
    struct outcome outcome = shell("$HEAPSIEVE diff same same --view live --fail-above 10%%");
    assert_contains(outcome.err, "could hide up to 135 KiB");
    ck_assert_int_eq(outcome.status, 0);
}

START_TEST(suppressed_stacks_are_outside_the_budget) {
    record("small", "HEAPSIEVE_INTERVAL=exact", "3000");
    shell_ok("echo leak:heaviest >some; echo leak:regressing >all; echo heaviest >bad");
    json_t *report = report_of("small --suppressions some");
    ck_assert_double_eq(sum_under(report, NULL, "live.bytes"), 2000 * 256);
    assert_contains(notices_of(report), "With --suppressions, this shows 67%");
    const char *gate = "$HEAPSIEVE report small --view %s --fail-above %s";
    ck_assert_int_eq(shell(gate, "live", "600K").status, 1);
    ck_assert_int_eq(shell(gate, "live", "600K --suppressions some").status, 0);
    ck_assert_int_eq(shell(gate, "total", "1200K --suppressions some").status, 0);
    ck_assert_int_eq(shell(gate, "live", "0 --suppressions some --suppressions all").status, 0);
    assert_contains(shell(gate, "live", "0 --suppressions bad").err, "is not a suppression");
}

START_TEST(a_focus_does_not_pass_on_stacks_that_were_cut_short) {
    struct hs_header *profile = new_profile("app", "");
    add_site(profile, add_frame(profile, 0, add_module(profile, "/wanted"), 1), 1000);
    struct hs_site *other =
        add_site(profile, add_frame(profile, 0, add_module(profile, "/other"), 1), 9000);
    save_profile(profile, "whole");
    other->stack_end = HS_STACK_BROKEN;
    save_profile(profile, "cut");
    const char *gate = "$HEAPSIEVE report --focus wanted --fail-above %s";
    ck_assert_int_eq(shell(gate, "5K whole").status, 0);
    ck_assert_int_eq(shell(gate, "5K cut").status, 2);
    ck_assert_int_eq(shell(gate, "5K cut --ignore other").status, 0);
    ck_assert_int_eq(shell(gate, "10K cut").status, 0);
}

START_TEST(an_older_profile_cannot_pass_on_the_peak_of_its_mappings) {
    struct hs_header *profile = new_profile("app", "");
    profile->flags = HS_FLAG_MMAP;
    profile->mapped_peak_bytes = 1 << 30;
    save_profile(profile, "old");
    struct outcome outcome = shell("$HEAPSIEVE report old --view mapped_peak --fail-above 1M");
    assert_contains(outcome.out, "An older heapsieve");
    ck_assert_int_eq(outcome.status, 2);
}

START_TEST(a_heap_with_no_sample_is_not_exact_beside_mappings) {
    struct hs_header *profile = new_profile("app", "");
    profile->interval_setting = HS_INTERVAL_AUTO;
    profile->allocated_bytes = 2000;
    add_record(profile, HS_KIND_SITE, sizeof(struct hs_site));
    save_profile(profile, "p");
    ck_assert_int_eq(shell("$HEAPSIEVE report p --fail-above 1K").status, 2);
}

START_TEST(a_run_that_broke_off_does_not_pass) {
    struct hs_header *profile = new_profile("app", "");
    add_site(profile, 0, 1000);
    save_profile(profile, "good");
    profile->end_status = 3;
    save_profile(profile, "failed");
    profile->end = HS_END_NONE;
    save_profile(profile, "killed");
    shell_ok("$HEAPSIEVE diff killed killed --fail-above 10%%");
    for (int i = 0; i < 2; i++) {
        struct outcome outcome =
            shell("$HEAPSIEVE diff good %s --fail-above 10%%", i ? "killed" : "failed");
        assert_contains(outcome.err, "succeeded before but not after");
        ck_assert_int_eq(outcome.status, 2);
    }
}

// Runs the manual's block of this number, with a stand-in for the user's program.
static struct outcome follow_manual(int block, const char *arguments) {
    return shell("printf '#!/bin/sh\\nexec $HOSTS/regressing %s\\n' >app; chmod +x app; "
                 "awk '/^```/ {on = /sh$/ && ++n == %d; next} on' $SOURCE/docs/ci.md >recipe; "
                 "test -s recipe && HEAPSIEVE_SEED=%d PATH=$BUILD:$PATH sh -e recipe",
                 arguments, block, block);
}

START_TEST(the_manuals_recipe_works) {
    ck_assert_int_eq(follow_manual(1, "100000").status, 0);
    ck_assert_int_eq(follow_manual(2, "100000").status, 0);
    ck_assert_int_eq(follow_manual(3, "100000").status, 0);
    struct outcome outcome = follow_manual(2, "100000 30");
    assert_contains(outcome.err, "grew most is heaviest");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(read_file("change.svg"), "heaviest");
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, noise_passes_and_a_regression_fails, 0, COUNT_OF(runs));
    tcase_add_loop_test(tests, the_status_is_the_verdict, 0, COUNT_OF(verdicts));
    tcase_add_loop_test(tests, growth_that_may_reach_the_limit_does_not_pass, 0,
                        COUNT_OF(straddles));
    tcase_add_test(tests, a_pass_says_what_the_noise_could_hide);
    tcase_add_test(tests, suppressed_stacks_are_outside_the_budget);
    tcase_add_test(tests, a_focus_does_not_pass_on_stacks_that_were_cut_short);
    tcase_add_test(tests, an_older_profile_cannot_pass_on_the_peak_of_its_mappings);
    tcase_add_test(tests, a_heap_with_no_sample_is_not_exact_beside_mappings);
    tcase_add_test(tests, a_run_that_broke_off_does_not_pass);
    tcase_add_test(tests, the_manuals_recipe_works);
}
