// The HTML page and the SVG flame graph. Each scenario of scenarios.py is a test.
#include "report/base/memory.h"
#include "report/base/words.h"
#include "tests/scan/made_scan.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>

static const char *const scenarios[] = {"counts",     "figures",       "mouse",    "keyboard",
                                        "hostile",    "empty_and_old", "suspects", "still_image",
                                        "histograms", "bounds",        "steps"};

static void run_scenario(const char *name) {
    shell_ok("PYTHONPATH=$SOURCE/scripts python3 -B $SOURCE/tests/web/scenarios.py %s", name);
}

START_TEST(scenario_passes) {
    run_scenario(scenarios[_i]);
}
END_TEST

START_TEST(each_choice_on_the_page_agrees_with_the_text_and_stays) {
    shell_ok("PYTHONPATH=$SOURCE/scripts python3 -B $SOURCE/tests/web/choices.py");
}
END_TEST

// A line: an expression for the page, a tab, and what the command says.
#define PUT_CASE(out, phrase, format, ...) fprintf(out, format "\t%s\n", __VA_ARGS__, (phrase).text)

static void put_number_cases(FILE *out, double number) {
    PUT_CASE(out, say_bytes(number), "sayBytes(%.17g)", number);
    PUT_CASE(out, say_count(number, 2), "sayCount(%.17g, 2)", number);
    PUT_CASE(out, say_count(number, 3), "sayCount(%.17g, 3)", number);
    PUT_CASE(out, say_percent(number, 1000), "sayPercent(%.17g, 1000)", number);
    PUT_CASE(out, say_duration((uint64_t)number), "sayDuration(%.0f)", floor(number));
}

static void put_estimate_cases(FILE *out, double samples, double weight) {
    double bytes = samples * weight, variance = bytes * weight;
    struct interval interval = interval_of(bytes, variance, weight);
    char *sum =
        formatted("Object.assign(new Sum(), {bytes: %.17g, variance: %.17g, interval: %.17g})",
                  bytes, variance, weight);
    PUT_CASE(out, say_estimate(bytes, interval), "sayEstimate(%s)", sum);
    PUT_CASE(out, say_error(bytes, interval), "sayError(%s)", sum);
}

START_TEST(the_page_spells_numbers_as_the_command_does) {
    // Ties in rounding, and where a unit changes.
    static const double edges[] = {0,      4.9,    5,       12.5,   125,    999.4,  999.5,  1023,
                                   1024,   1152,   999999,  250000, 9.99e6, 1e7,    12.5e6, 9994e5,
                                   9995e5, 1.25e9, 119.9e9, 120e9,  150e9,  7199e9, 7200e9, 8100e9};
    FILE *out = fopen("words", "w");
    for (size_t i = 0; i < COUNT_OF(edges); i++) put_number_cases(out, edges[i]);
    for (int i = 0; i < 200; i++) put_number_cases(out, pow(1.23, i));
    for (int i = 0; i < 80; i++) put_estimate_cases(out, floor(pow(1.3, i)) - 1, 4096 + 1000 * i);
    put_estimate_cases(out, 0, 0);
    ck_assert_int_eq(fclose(out), 0);
    run_scenario("words");
}
END_TEST

START_TEST(the_page_of_a_scan_shows_what_is_lost_and_held) {
    struct made_scan sampled = make_scan(2, 65536), bare = make_scan(1, -1);
    PUSH(bare.summary.notices, HOSTILE_NAME);
    render_made(render_scan_html, &sampled, "sampled.html");
    render_made(render_scan_json, &sampled, "sampled.json");
    render_made(render_scan_html, &bare, "bare.html");
    run_scenario("scan");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_page_of_a_scan_shows_what_is_lost_and_held);
    tcase_add_test(tests, each_choice_on_the_page_agrees_with_the_text_and_stays);
    tcase_add_loop_test(tests, scenario_passes, 0, COUNT_OF(scenarios));
    tcase_add_test(tests, the_page_spells_numbers_as_the_command_does);
}
