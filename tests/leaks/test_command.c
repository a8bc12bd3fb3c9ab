// `heapsieve leaks` on real processes.
#include "report/leaks/suppressions.h"
#include "tests/support/profiling.h"

static json_t *leaks_of(const char *arguments) {
    return parse_json(shell_ok("$HEAPSIEVE leaks --format json %s", arguments));
}

static int count_with(json_t *report, const char *verdict, const char *function) {
    json_t *suspects = value_at(report, "suspects");
    int count = 0;
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        json_t *suspect = json_array_get(suspects, i);
        count += strcmp(string_at(suspect, "verdict"), verdict) == 0 &&
                 (!function || site_has(suspect, function));
    }
    return count;
}

START_TEST(a_real_service_is_judged) {
    static const char *const leaky[] = {"steady_site", "rare_site", "late_site", "vector_site"};
    static const char *const healthy[] = {"loaded_site",   "lazy_site",     "lru_site",
                                          "evicting_site", "sawtooth_site", "ripple_site",
                                          "churn_site"};
    profile_of(_i, "HEAPSIEVE_INTERVAL=16K HEAPSIEVE_SEED=1",
               formatted("$HOSTS/leaks_service %d", _i + 1));
    json_t *report = leaks_of("--objects profiles");
    for (size_t i = 0; i < COUNT_OF(leaky); i++)
        ck_assert_msg(count_with(report, "growing", leaky[i]) == 1, "%s is missed", leaky[i]);
    for (size_t i = 0; i < COUNT_OF(healthy); i++)
        ck_assert_msg(!count_with(report, "growing", healthy[i]), "%s is accused", healthy[i]);
    ck_assert_str_eq(string_at(report, "objects.0.thread"), "leaks_service");
    ck_assert_int_le(count_lines(shell_ok("$HEAPSIEVE leaks profiles")), 24);

    ck_assert_int_eq(shell("$HEAPSIEVE leaks profiles --fail-above 1M").status, 1);
    ck_assert_int_eq(shell("$HEAPSIEVE leaks profiles --fail-above 1G/h").status, 1);
    shell_ok("$HEAPSIEVE leaks profiles --fail-above 1G/s");
    shell_ok("printf '\\xef\\xbb\\xbf# known\\r\\n\\r\\n leak:^steady_*e$ \\r\\n' >one; echo "
             "leak:leaks_service.c >all");
    report = leaks_of("--suppressions one profiles");
    ck_assert(!count_with(report, "growing", "steady_site") &&
              count_with(report, "growing", "rare_site"));
    shell_ok("$HEAPSIEVE leaks profiles --suppressions all --fail-above 0/h");
    shell_ok("$HEAPSIEVE leaks profiles --suppressions all --fail-above 1M");

    report = leaks_of("--focus 'steady|rare' --ignore rare profiles");
    ck_assert_int_eq(count_with(report, "growing", NULL), 1);
    ck_assert_int_eq(count_with(report, "growing", "steady_site"), 1);
    assert_contains(shell_ok("$HEAPSIEVE leaks profiles --stacks --focus steady"), "_start");
}
END_TEST

START_TEST(a_short_program_lists_what_it_never_freed) {
    profile_of(0, EXACT, "$HOSTS/report_names");
    char *text = shell_ok("$HEAPSIEVE leaks profiles");
    assert_contains(text, "too short to tell");
    assert_contains(text, "unfreed");
    ck_assert_int_gt(count_with(leaks_of("profiles"), "never_freed", NULL), 0);
    ck_assert_int_eq(shell("$HEAPSIEVE leaks profiles --fail-above 0").status, 1);
    ck_assert_int_eq(shell("$HEAPSIEVE leaks profiles --fail-above 1M/h").status, 2);
}
END_TEST

static const char *const mistakes[][2] = {
    {"--fail-above 1M/week", "neither a size nor a rate"},
    {"--suppressions absent", "absent cannot be read"},
    {"--suppressions .", "Is a directory"},
    {"--suppressions <(printf 'leak:a\\r\\nrace:b')", "line 2, \"race:b\""},
    {"--suppressions <(printf 'leak:')", "no pattern"},
    {"--suppressions <(printf 'l\\0e\\0')", "UTF-16"},
};

START_TEST(a_mistake_is_named) {
    struct outcome outcome = shell("$HEAPSIEVE leaks %s .", mistakes[_i][0]);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, mistakes[_i][1]);
}
END_TEST

START_TEST(patterns_match_parts_and_ends) {
    static const char *const hits[] = {"b", "^ab", "ab$", "^abcab$", "a*c", "*", "^*c*b$"};
    static const char *const misses[] = {"x", "^b", "a$", "^ab$", "c*c", "^abcab*b$"};
    for (size_t i = 0; i < COUNT_OF(hits); i++) ck_assert(pattern_matches(hits[i], "abcab"));
    for (size_t i = 0; i < COUNT_OF(misses); i++) ck_assert(!pattern_matches(misses[i], "abcab"));
}
END_TEST

START_TEST(redis_grows_until_it_evicts_and_the_guide_shows_it) {
    shell_ok("$SOURCE/tests/leaks/redis.sh");
    ck_assert_int_gt(count_with(parse_json(read_file("piling.json")), "growing", NULL), 0);
    ck_assert_int_eq(count_with(parse_json(read_file("evicting.json")), "growing", NULL), 0);
    assert_contains(read_file("guide.txt"), "growing, by");
    assert_lacks(read_file("info.txt"), "evicted_keys:0");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_real_service_is_judged, 0, 2);
    tcase_add_test(tests, a_short_program_lists_what_it_never_freed);
    tcase_add_loop_test(tests, a_mistake_is_named, 0, (int)COUNT_OF(mistakes));
    tcase_add_test(tests, patterns_match_parts_and_ends);
    tcase_add_test(tests, redis_grows_until_it_evicts_and_the_guide_shows_it);
}
