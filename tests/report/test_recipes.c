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

// Runs a recipe's commands, and checks the output that the manual shows.
static char *follow(const char *heading) {
    code_of(heading);
    char *out =
        shell_ok("heapsieve() { $HEAPSIEVE \"$@\"; }; set -e; "
                 "eval \"$(sed '/^\\.\\.\\./,$d' code)\"; "
                 "for p in profiles/*.heap; do $HEAPSIEVE report $p --format json | "
                 "grep -om1 '\"pid\": *[0-9]*' | tr -dc 0-9 | xargs -I@ rm /tmp/perf-@.map; "
                 "done");
    assert_contains(out, shell_ok("grep ^growing code"));
    assert_lacks(out, "JIT code has only addresses");
    return out;
}

START_TEST(a_leak_in_node_is_blamed_on_its_function) {
    shell_ok("cp $SOURCE/tests/report/sources/leak.js .");
    assert_lacks(follow("Node.js"), "growing  v8::");
}
END_TEST

START_TEST(a_leak_in_java_is_blamed_on_its_method) {
    shell_ok("javac -J-XX:TieredStopAtLevel=1 -d . $SOURCE/tests/report/sources/Leak.java");
    follow("Java");
}
END_TEST

START_TEST(a_bare_jit_address_comes_with_the_recipes_flags) {
    shell_ok("$HEAPSIEVE run -o p -- node -e 'function f() { return Buffer.alloc(1e5) "
             "} for (let i = 0; i < 3000; i++) f()'");
    char *text = notices_of(report_of("p"));
    const char *flags = "--perf-basic-prof --interpreted-frames-native-stack";
    assert_contains(text, flags);
    assert_contains(code_of("Node.js"), flags);
}
END_TEST

// The program keeps 64 blocks of 1 MiB.
START_TEST(a_global_allocator_is_switched_off_or_its_mappings_are_seen) {
    code_of("An allocator inside a library");
    shell_ok("{ cat $SOURCE/tests/report/sources/own_allocator.rs; grep -E '^(#|static)' code; } "
             ">app.rs && rustc -O -g app.rs && "
             "rustc -O -g app.rs -A warnings --cfg 'feature=\"system-alloc\"' -o system");
    assert_contains(shell_ok("$HEAPSIEVE run -o own ./app 2>&1"), "memory was not seen");
    const char *row = "load  app.rs:";
    assert_contains(shell_ok("$HEAPSIEVE run -o p ./system 2>&1 | grep -m1 '%%  .*MiB'"), row);
    ck_assert_double_eq_tol(sum_under(report_of("p"), "load", "peak.bytes"), 64 << 20, 8 << 20);
    assert_contains(shell_ok("heapsieve() { $HEAPSIEVE \"$@\"; }; eval \"$(grep ^heapsieve code)\" "
                             "| grep -A1 ^share"),
                    row);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_leak_in_node_is_blamed_on_its_function);
    tcase_add_test(tests, a_leak_in_java_is_blamed_on_its_method);
    tcase_add_test(tests, a_bare_jit_address_comes_with_the_recipes_flags);
    tcase_add_test(tests, a_global_allocator_is_switched_off_or_its_mappings_are_seen);
    tcase_add_test(tests, the_unit_keeps_its_own_directories);
    tcase_add_test(tests, the_service_writes_where_tmpfiles_made_room);
    tcase_add_test(tests, every_profile_is_on_tmpfs);
    tcase_add_test(tests, free_threaded_python_is_not_given_pythonmalloc);
}
