// make install: the parts find each other in any layout, and the page and completions are whole.
#include "tests/support/support.h"

#include <string.h>

#define MAKE "MAKEFLAGS= make -s -C $SOURCE BUILD=$BUILD "

static const struct {
    const char *prefix;
    const char *libdir;
} layouts[] = {
    {"/usr/local", "/usr/local/lib"},     {"/usr", "/usr/lib/x86_64-linux-gnu"},
    {"/usr", "/usr/lib/heapsieve"},       {"/opt/tools", "/far/away/lib64"},
    {"/my tools", "/my tools/lib/a b c"},
};

START_TEST(the_parts_find_each_other) {
    const char *prefix = layouts[_i].prefix, *libdir = layouts[_i].libdir;
    char *variables = formatted("PREFIX='%s' LIBDIR='%s'", prefix, libdir);
    shell_ok(MAKE "install DESTDIR=$PWD/stage %s && mv stage root && mkdir links links/heapsieve "
                  "&& ln -s \"$PWD/root%s/bin/heapsieve\" links/hs "
                  "&& ln -s \"$PWD/root%s/libheapsieve.so\" links/",
             variables, prefix, libdir);
    shell_ok("links/hs run -o run.heap --interval exact $HOSTS/regressing 10");
    ck_assert_double_eq(sum_under(report_of("run.heap"), "main", "total.bytes"), 2 * 10 * 256);
    shell_ok("PATH=$PWD/links HEAPSIEVE_OUTPUT=alone.heap HEAPSIEVE_REPORT=text "
             "LD_PRELOAD=$PWD/links/libheapsieve.so $HOSTS/regressing 1000");
    assert_contains(read_file("alone.txt"), "heaviest");
    ck_assert_str_eq(shell_ok(MAKE "uninstall DESTDIR=$PWD/root %s && "
                                   "find root ! -type d -o -name '*heapsieve*'",
                              variables),
                     "");
}

START_TEST(a_directory_is_not_taken_for_the_command) {
    shell_ok("mkdir -p lib/heapsieve && cp $LIBRARY lib && PATH=$BUILD HEAPSIEVE_OUTPUT=a.heap "
             "HEAPSIEVE_REPORT=text LD_PRELOAD=$PWD/lib/libheapsieve.so $HOSTS/regressing 1000");
    assert_contains(read_file("a.txt"), "heaviest");
}

static void install(void) {
    shell_ok(MAKE "install PREFIX=\"$PWD/a b\"");
}

START_TEST(pkg_config_leads_to_the_header) {
    install();
    shell_ok("export PKG_CONFIG_PATH=\"$PWD/a b/lib/pkgconfig\"; "
             "[[ $($HEAPSIEVE --version) == \"heapsieve $(pkg-config --modversion heapsieve)\" ]] "
             "&& printf '#include <heapsieve.h>\\nint main(void) { return heapsieve_start(); }' "
             ">a.c && eval gcc a.c $(pkg-config --cflags --libs heapsieve) && "
             "'a b/bin/heapsieve' run ./a.out");
}

START_TEST(the_page_has_every_flag) {
    install();
    struct outcome page = shell("groff -ww -man -Tascii -P-cbou a*/share/man/man1/heapsieve.1");
    ck_assert_str_eq(page.err, "");
    assert_contains(page.out, "-n, --top N\n");
    char *flags = shell_ok("for c in $($HEAPSIEVE --help | grep -Eo '^  [a-z]+'); do "
                           "$HEAPSIEVE $c --help; done | grep -Eo '^  (-., )?--[a-z-]+'");
    ck_assert_int_gt(count_lines(flags), 30);
    for (char *flag = strtok(flags, "\n"); flag; flag = strtok(NULL, "\n"))
        assert_contains(page.out, formatted("\n     %s", flag));
}

static const char *const completions[][2] = {
    {"snaps", "snapshot"},
    {"prune --dry", "--dry-run"},
    {"run --max-r", "--max-rate"},
    {"report --fail", "--fail-above"},
    {"report --view te", "temporary"},
    {"report --view mapped_", "mapped_peak"},
    {"diff --format p", "pprof"},
    {"diff --view to", "total"},
    {"control 1 int", "interval"},
    {"control --chi", "--children"},
    {"control --children 1 int", "interval"},
    {"serve --lis", "--listen"},
    {"report --supp", "--suppressions"},
    {"run --depth 9 -- sha256s", "sha256sum"},
};

START_TEST(both_shells_complete) {
    install();
    const char *line = completions[_i][0], *word = completions[_i][1];
    ck_assert_str_eq(shell_ok("source a*/share/bash-completion/completions/heapsieve; "
                              "COMP_WORDS=(heapsieve %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                              "_heapsieve $HEAPSIEVE ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; "
                              "printf '%%s\\n' \"${COMPREPLY[@]}\" | sort -u",
                              line),
                     formatted("%s\n", word));
    assert_contains(shell_ok("PATH=$BUILD:$PATH zsh -f $SOURCE/tests/package/complete.zsh "
                             "\"$PWD/a b/share/zsh/site-functions\" 'heapsieve %s'",
                             line),
                    word);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_parts_find_each_other, 0, sizeof layouts / sizeof *layouts);
    tcase_add_test(tests, a_directory_is_not_taken_for_the_command);
    tcase_add_test(tests, pkg_config_leads_to_the_header);
    tcase_add_test(tests, the_page_has_every_flag);
    tcase_add_loop_test(tests, both_shells_complete, 0, sizeof completions / sizeof *completions);
}
