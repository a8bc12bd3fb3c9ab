// What `heapsieve run` says about a program before it starts it, and which library it picks.
#include "tests/support/support.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

// Builds bin/app, which says that it ran and then becomes its arguments.
static void build_app(const char *compiler) {
    shell_ok("mkdir -p bin; echo 'int main(int n, char **v) { write(1, \"ran\\n\", 4); "
             "if (n > 1) execvp(v[1], v + 1); return 7; }' >app.c; "
             "%s -include unistd.h app.c -o bin/app",
             compiler);
}

static void assert_refused(const char *command, const char *cause, const char *remedy) {
    struct outcome outcome = shell("PATH=$PWD/bin:$PATH $HEAPSIEVE run %s", command);
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_str_eq(outcome.out, "");
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, cause);
    assert_contains(outcome.err, remedy);
    assert_lacks(shell_ok("ls"), "heapsieve");
}

START_TEST(a_static_program_is_explained_and_its_children_are_profiled) {
    build_app(_i ? "gcc -static-pie" : "gcc -static");
    struct outcome outcome = shell("$HEAPSIEVE run bin/app 2>&1");
    ck_assert_int_eq(outcome.status, 7);
    assert_contains(outcome.out, "bin/app is statically linked");
    assert_contains(outcome.out, "without -static or -static-pie.\nran\n");
    shell_ok("$HEAPSIEVE run --interval exact -o p bin/app $HOSTS/report_names");
    ck_assert_double_eq(sum_under(report_of("p"), "app::outer", "live.bytes"), 4000000);
}
END_TEST

START_TEST(the_loader_is_not_taken_for_static) {
    char *said = shell_ok("$HEAPSIEVE run $(ldd /bin/true | grep -o '/[^ ]*/ld-linux[^ ]*') "
                          "/bin/true 2>&1");
    assert_lacks(said, "static");
    assert_contains(said, "Next: ");
}
END_TEST

static const struct {
    const char *compiler, *remedy;
} sanitizers[] = {
    {"gcc -fsanitize=address", "without -fsanitize=address"},
    {"gcc -fsanitize=thread", "without -fsanitize=thread"},
    {"gcc -fsanitize=leak", "without -fsanitize=leak"},
    {"clang -fsanitize=address", "without -fsanitize=address"},
    {"clang -fsanitize=memory", "without -fsanitize=memory"},
};

START_TEST(a_sanitizer_build_is_refused) {
    build_app(sanitizers[_i].compiler);
    assert_refused("app", "app runs under a sanitizer", sanitizers[_i].remedy);
}
END_TEST

START_TEST(a_sanitizer_that_leaves_malloc_alone_is_let_through) {
    build_app("gcc -fsanitize=undefined");
    ck_assert_int_eq(shell("$HEAPSIEVE run bin/app").status, 7);
}
END_TEST

START_TEST(a_32_bit_program_is_refused_even_behind_scripts) {
    shell_ok("mkdir bin; echo 'void _start(void) {}' >app.c; clang --target=i386-linux-gnu -c "
             "app.c -o bin/app; echo \"#! $PWD/bin/app -x\" >direct; echo '#!./direct' >nested; "
             "echo '#!/usr/bin/env -S app -x' >found; chmod +x bin/app direct nested found");
    assert_refused("app", "app is a 32-bit program", "64-bit build");
    assert_refused("./direct", "/bin/app, the interpreter of ./direct, is a 32-bit",
                   "64-bit build");
    assert_refused("./nested", "/bin/app, the interpreter of ./nested, is a 32-bit",
                   "64-bit build");
    assert_refused("./found", "/bin/app, the interpreter of ./found, is a 32-bit", "64-bit build");
}
END_TEST

START_TEST(a_musl_program_is_refused) {
    build_app("musl-gcc");
    assert_refused("app", "app is linked with musl", "a build for glibc");
    shell_ok("echo \"#!$PWD/bin/app\" >script; chmod +x script");
    assert_refused("./script", "the interpreter of ./script, is linked with musl", "glibc");
    assert_refused("/lib/ld-musl-*.so.1 bin/app", "is linked with musl", "glibc");
    build_app("musl-gcc -static");
    ck_assert_int_eq(shell("$HEAPSIEVE run bin/app").status, 7);
}
END_TEST

START_TEST(a_script_that_names_itself_fails_as_in_a_shell) {
    ck_assert_int_eq(shell("echo '#!./loop' >loop; chmod +x loop; $HEAPSIEVE run ./loop").status,
                     126);
}
END_TEST

// Only root can give a file away, and some mounts and containers ignore the bits.
static bool can_make_setuid(void) {
    struct statvfs mount;
    return getuid() == 0 && statvfs(".", &mount) == 0 && !(mount.f_flag & ST_NOSUID) &&
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

START_TEST(only_a_program_that_gains_rights_is_refused) {
    build_app("gcc");
    struct outcome outcome = shell("chmod ug+s bin/app; $HEAPSIEVE run -o p bin/app");
    ck_assert_int_eq(outcome.status, 7);
    ck_assert_str_eq(string_at(report_of("p"), "process.ended"), "exit");
    if (!can_make_setuid()) return;
    shell_ok("chown 65534:65534 bin/app; chmod 4755 bin/app");
    assert_refused("app", "app is setuid", "plain copy");
    shell_ok("chmod 2755 bin/app");
    assert_refused("app", "app is setgid", "plain copy");
}
END_TEST

static const struct {
    const char *compiler, *preload, *list;
} choices[] = {
    {"gcc", "", "libheapsieve.so\n"},
    {"gcc -Wl,--no-as-needed -ljemalloc", "", "libheapsieve-jemalloc.so\n"},
    {"gcc -Wl,--no-as-needed,-rpath,'$ORIGIN/..' -L. -lmiddle", "", "libheapsieve-jemalloc.so\n"},
    {"gcc", "libjemalloc.so.2", "libheapsieve-jemalloc.so:libjemalloc.so.2\n"},
};

START_TEST(jemalloc_gets_its_own_library) {
    shell_ok("gcc -shared -Wl,--no-as-needed -ljemalloc -x c /dev/null -o libmiddle.so");
    build_app(choices[_i].compiler);
    char *list =
        shell_ok("LD_PRELOAD=%s $HEAPSIEVE run bin/app printenv LD_PRELOAD", choices[_i].preload);
    ck_assert_str_eq(list, formatted("ran\n%s/%s", BUILD_DIR, choices[_i].list));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_static_program_is_explained_and_its_children_are_profiled, 0, 2);
    tcase_add_test(tests, the_loader_is_not_taken_for_static);
    tcase_add_loop_test(tests, a_sanitizer_build_is_refused, 0,
                        sizeof sanitizers / sizeof *sanitizers);
    tcase_add_test(tests, a_sanitizer_that_leaves_malloc_alone_is_let_through);
    tcase_add_test(tests, a_32_bit_program_is_refused_even_behind_scripts);
    tcase_add_test(tests, a_musl_program_is_refused);
    tcase_add_test(tests, a_script_that_names_itself_fails_as_in_a_shell);
    tcase_add_test(tests, only_a_program_that_gains_rights_is_refused);
    tcase_add_loop_test(tests, jemalloc_gets_its_own_library, 0, sizeof choices / sizeof *choices);
}
