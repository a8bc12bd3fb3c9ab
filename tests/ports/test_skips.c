// Whatever a .skip list leaves out exists, so that the lists follow the tests' names.
#include "tests/support/support.h"

#include <string.h>

#define NAMES BUILD_DIR "/tests/names"
#define PORTED_NAMES BUILD_DIR "/tests/ports/names"

static bool is_matched(const char *entry, char **names) {
    while (*names && !entry_matches(entry, *names)) names++;
    return *names;
}

static void assert_all_matched(const char *list, const char *names_path) {
    char **names = read_entries(names_path);
    for (char **entry = read_entries(list); *entry; entry++)
        ck_assert_msg(is_matched(*entry, names), "%s: \"%s\" matches nothing in %s", list, *entry,
                      names_path);
}

START_TEST(each_entry_matches_a_test_or_a_row) {
    assert_all_matched(SOURCE_DIR "/tests/quick.skip", NAMES);
    char *lists = shell_ok("ls \"$SOURCE\"/tests/ports/*.skip");
    for (char *list; (list = strsep(&lists, "\n")) && list[0];)
        assert_all_matched(list, PORTED_NAMES);
}
END_TEST

START_TEST(an_entry_matches_whole_names_only) {
    ck_assert(entry_matches("a_test", "a_test"));
    ck_assert(entry_matches("a_test", "a_test: host over glibc"));
    ck_assert(entry_matches("a_test: host over *", "a_test: host over glibc"));
    ck_assert(!entry_matches("a_test", "a_test_too"));
    ck_assert(!entry_matches("a_test: host", "a_test: host over glibc"));
    ck_assert(!entry_matches("a_test:0", "a_test"));
}
END_TEST

START_TEST(no_two_rows_have_one_name) {
    ck_assert_str_eq(shell_ok("grep : " NAMES " | sort | uniq -d"), "");
}
END_TEST

void add_tests(TCase *tests) {
#ifdef __x86_64__ // the ports are run from there, and some tests exist nowhere else
    tcase_add_test(tests, each_entry_matches_a_test_or_a_row);
#endif
    tcase_add_test(tests, an_entry_matches_whole_names_only);
    tcase_add_test(tests, no_two_rows_have_one_name);
}
