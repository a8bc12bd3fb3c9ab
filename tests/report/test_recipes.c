// Holds the recipes for production to what the manual says of them.
#include "tests/support/support.h"

#include <string.h>

// The code blocks under one heading.
static char *code_of(const char *heading) {
    char *code =
        shell_ok("awk '/^## / {under = index($0, \"## %s\") == 1} /^```/ {code = !code; next} "
                 "under && code' $SOURCE/docs/recipes.md | tee code",
                 heading);
    ck_assert_int_gt(count_lines(code), 1);
    return code;
}

START_TEST(the_unit_keeps_its_own_directories) {
    code_of("systemd");
    char *keys = shell_ok("grep -oE '^(Environment=[A-Z_]+|[A-Za-z]+)=' code");
    ck_assert_str_eq(keys,
                     "ReadWritePaths=\nEnvironment=LD_PRELOAD=\nEnvironment=HEAPSIEVE_OUTPUT=\n");
}
END_TEST

// Expands the specifiers as systemd would, under another root.
START_TEST(the_service_writes_where_tmpfiles_made_room) {
    code_of("systemd");
    shell_ok("set -e; sed 's/%%N/app/; s/%%%%/%%/g' code >unit; made=$(awk '$1 == \"d\" {print "
             "$2}' unit); "
             "[[ $made == /run/* ]]; grep -qx ReadWritePaths=-$made unit; mkdir -p .$made; "
             "HEAPSIEVE_OUTPUT=.$(sed -n 's/^Environment=HEAPSIEVE_OUTPUT=//p' unit) "
             "LD_PRELOAD=$LIBRARY ls; $HEAPSIEVE report .$made/ls.*.*.heap");
}
END_TEST

START_TEST(every_profile_is_on_tmpfs) {
    assert_contains(code_of("Any service"), "HEAPSIEVE_OUTPUT=/run/");
    assert_contains(code_of("Docker"), "HEAPSIEVE_OUTPUT=/profiles/");
    ck_assert_str_eq(shell_ok("sed -n 's/^docker run.* -v \\([^ ]*\\).*/\\1/p' code | uniq"),
                     "/run/heapsieve/app:/profiles\n");
    char *pod = code_of("Kubernetes");
    assert_contains(pod, "{name: profiles, emptyDir: {medium: Memory}}");
    assert_contains(pod, "{name: profiles, mountPath: /profiles}");
}
END_TEST

START_TEST(free_threaded_python_is_not_given_pythonmalloc) {
    code_of("Python");
    assert_lacks(shell_ok("grep 'python3[.0-9]*t ' code"), "PYTHONMALLOC");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_unit_keeps_its_own_directories);
    tcase_add_test(tests, the_service_writes_where_tmpfiles_made_room);
    tcase_add_test(tests, every_profile_is_on_tmpfs);
    tcase_add_test(tests, free_threaded_python_is_not_given_pythonmalloc);
}
