#include "tests/support/support.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char scratch[] = "/tmp/heapsieve-test-XXXXXX";

static void enter_empty_directory(void) {
    char *directory = formatted("%s/XXXXXX", scratch);
    ck_assert_ptr_nonnull(mkdtemp(directory));
    ck_assert_int_eq(chdir(directory), 0);
    free(directory);
}

// Tests must not depend on the settings of whoever runs them.
static void set_environment(void) {
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "HEAPSIEVE_", strlen("HEAPSIEVE_")) != 0) {
            entry++;
            continue;
        }
        char *name = strndup(*entry, strcspn(*entry, "="));
        unsetenv(name);
        free(name);
    }
    unsetenv("DEBUGINFOD_URLS");
    const char *unwinder = getenv("TEST_UNWINDER");
    if (unwinder) setenv("HEAPSIEVE_UNWINDER", unwinder, 1);
    setenv("SOURCE", SOURCE_DIR, 1);
    const char *port = getenv("TEST_PORT"), *build = port ? port : BUILD_DIR;
    setenv("BUILD", build, 1);
    setenv("HEAPSIEVE", BUILD_DIR "/heapsieve", 1);
    setenv("LIBRARY", formatted("%s/libheapsieve.so", build), 1);
    setenv("HOSTS", formatted("%s/tests/hosts", build), 1);
    setenv("PLUGINS", formatted("%s/tests/plugins", build), 1);
}

static bool is_listing;
static char **skips; // what this run leaves out, from the list that $TEST_SKIPS names

void add_row(TCase *tests, const TTest *test, int index, const char *row) {
    const char *name = row ? formatted("%s: %s", test->name, row) : test->name;
    if (is_listing) {
        puts(name);
        return;
    }
    for (char **entry = skips; entry && *entry; entry++)
        if (entry_matches(*entry, name)) return;
    TTest *named = malloc(sizeof *named);
    if (!named) abort();
    *named = *test;
    named->name = name;
    _tcase_add_test(tests, named, 0, 0, index, index + 1);
}

int main(int count, char **arguments) {
    TCase *tests = tcase_create(program_invocation_short_name);
    is_listing = count == 2 && strcmp(arguments[1], "--list") == 0;
    if (is_listing) {
        add_tests(tests);
        return 0;
    }
    const char *skip_list = getenv("TEST_SKIPS");
    if (skip_list) skips = read_entries(skip_list);
    if (!mkdtemp(scratch) || chmod(scratch, 0755) != 0) {
        perror(scratch);
        return 2;
    }
    set_environment();
    check_set_max_msg_size(16384);
    tcase_set_timeout(tests, 300);
    tcase_add_checked_fixture(tests, enter_empty_directory, NULL);
    add_tests(tests);
    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    if (failed) {
        printf("The tests' files are in %s\n", scratch);
        return 1;
    }
    fflush(stdout);
    execlp("rm", "rm", "-rf", scratch, (char *)NULL);
    return 2;
}
