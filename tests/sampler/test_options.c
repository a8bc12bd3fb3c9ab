#include "sampler/format/layout.h"
#include "sampler/format/options.h"
#include "tests/support/support.h"

#include <string.h>

static struct hs_settings settings;

static bool set(const char *name, const char *value) {
    hs_settings_init(&settings);
    return hs_option_set(hs_option_find(name, strlen(name)), value, &settings);
}

START_TEST(sizes_read_as_people_type_them) {
    const char *spellings[] = {"524288", "512k", "512K",   "512 KiB", "512kb",        "512Ki",
                               "0.5MB",  ".5 m", " 512K ", "512K\r",  "524288 bytes", "524288B"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        ck_assert_msg(set("INTERVAL", spellings[i]), "%s", spellings[i]);
        ck_assert_uint_eq(settings.interval, 524288);
    }
}
END_TEST

START_TEST(bad_sizes_change_nothing) {
    const char *bad[] = {"fast",
                         "0",
                         "-1",
                         "1.5",
                         "512 KB/s",
                         "5 1 2",
                         "0x100",
                         "1e6",
                         "1,024",
                         "K",
                         ".",
                         "2G",
                         "99999999999999999999",
                         "17179869184T",
                         "512Q"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        ck_assert_msg(!set("INTERVAL", bad[i]), "%s", bad[i]);
        ck_assert_uint_eq(settings.interval, HS_INTERVAL_AUTO);
    }
}
END_TEST

START_TEST(words_ignore_case_and_spaces) {
    ck_assert(set("INTERVAL", " Exact\r") && settings.interval == HS_INTERVAL_EXACT);
    const char *off[] = {"0", "OFF", "False", " no\r"}, *on[] = {"1", "On", "TRUE", "yes "};
    for (size_t i = 0; i < 4; i++) {
        ck_assert(set("LIVE", off[i]) && !settings.live);
        ck_assert(set("LIVE", on[i]) && settings.live);
    }
    ck_assert(!set("LIVE", "2") && !set("LIVE", "onn") && !set("LIVE", "o"));
    ck_assert(set("REPORT", "Text, pprof") && settings.report == (1 << 0 | 1 << 2));
    ck_assert(!set("REPORT", "text,pdf") && settings.report == 0);
    ck_assert(set("SEED", "0") && settings.seeded);
    ck_assert(!set("OUTPUT", "a%") && !set("OUTPUT", "%x") && set("OUTPUT", "100%%.%p"));
}
END_TEST

START_TEST(the_manual_lists_every_option_with_its_default) {
    char *manual = read_file(SOURCE_DIR "/docs/options.md");
    int documented = 0, listed = 0;
    for (const struct hs_option *option = hs_options; option->name; option++) {
        ck_assert_msg(set(option->name, option->fallback), "%s", option->name);
        if (!option->help) continue;
        assert_contains(manual,
                        formatted("| `HEAPSIEVE_%s` | `%s` |", option->name, option->fallback));
        listed++;
    }
    for (char *row = manual; (row = strstr(row, "\n| `HEAPSIEVE_")); row++) documented++;
    ck_assert_int_eq(documented, listed);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, sizes_read_as_people_type_them);
    tcase_add_test(tests, bad_sizes_change_nothing);
    tcase_add_test(tests, words_ignore_case_and_spaces);
    tcase_add_test(tests, the_manual_lists_every_option_with_its_default);
}
