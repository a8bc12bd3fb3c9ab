// diff: matching across builds, telling change from noise, and the formats.
#include "report/base/memory.h"
#include "report/diff/matching.h"
#include "report/symbolize/demangle.h"
#include "tests/support/support.h"

#include <stdlib.h>

// `grows` allocates 1000 bytes a unit, `steady` 5000, and `dropped` is gone from the second build.
static const char source[] =
    "#include <stdlib.h>\n"
    "void *volatile kept;\n"
    "#define SITE static __attribute__((noinline)) void\n"
    "SITE steady(int bytes) { kept = malloc(bytes); }\n"
    "SITE grows(int units) { while (units--) kept = malloc(1000); }\n"
    "SITE dropped(void) { kept = malloc(700); }\n"
    "int main(void) { steady(5000); grows(UNITS); if (UNITS == 2) dropped(); }\n";

// The second build has other lines, addresses, flags, directory and name.
static void record_builds(const char *finish) {
    shell_ok("mkdir old new; echo '%s' >old/app.c; { yes '' | head; cat old/app.c; } >new/app.c; "
             "gcc -g -O0 -DUNITS=2 old/app.c -o old/app && gcc -O3 -DUNITS=5 new/app.c -o new/app2 "
             "&& nm new/app2 | grep -q steady.constprop && %s && "
             "$HEAPSIEVE run --interval exact -o before.heap old/app && "
             "$HEAPSIEVE run --interval exact -o after.heap new/app2 && rm -r old new",
             source, finish);
}

static json_t *difference(void) {
    return parse_json(shell_ok("$HEAPSIEVE diff before.heap after.heap --format json"));
}

START_TEST(sites_outlive_a_rebuild) {
    record_builds("true");
    json_t *diff = difference();
    ck_assert_double_eq(number_at(diff, "totals.change_bytes"), 2300);
    ck_assert_uint_eq(json_array_size(value_at(diff, "sites")), 3);
    const char *const names[] = {"grows", "dropped", "steady"};
    const double changes[] = {3000, -700, 0};
    for (int i = 0; i < 3; i++) {
        json_t *site = value_at(diff, formatted("sites.%d", i));
        ck_assert_str_eq(string_at(site, "function"), names[i]);
        ck_assert_double_eq(number_at(site, "change_bytes"), changes[i]);
        ck_assert_int_eq(json_is_true(value_at(site, "significant")), changes[i] != 0);
    }
    ck_assert_str_eq(string_at(diff, "sites.0.callers.0"), "main");
}

START_TEST(a_static_function_may_become_inlined) {
    shell_ok("echo 'char *volatile kept; namespace app { static void load(int n) { kept = new "
             "char[n]; } } int main() { app::load(100); }' >a.cpp; "
             "build() { g++ -g $1 a.cpp && $HEAPSIEVE run --interval exact -o $2 ./a.out; }; "
             "build -O0 before.heap && build -O2 after.heap");
    char *text = shell_ok("$HEAPSIEVE diff before.heap after.heap");
    assert_contains(text, "No site changed");
}

START_TEST(unnamed_frames_go_by_their_file) {
    record_builds("strip old/app new/app2");
    json_t *diff = difference();
    ck_assert_uint_eq(json_array_size(value_at(diff, "sites")), 1);
    ck_assert_str_eq(string_at(diff, "sites.0.function"), "[app2]");
    ck_assert_double_eq(number_at(diff, "sites.0.change_bytes"), 2300);
    assert_contains(notices_of(diff), "[app2] stands for any code in it");
}

START_TEST(one_stripped_build_goes_by_address) {
    shell_ok("strip -o app $HOSTS/regressing; run() { $HEAPSIEVE run --interval exact \"$@\"; }; "
             "run -o before.heap ./app 100 && run -o after.heap ./app 100 10");
    json_t *diff = difference();
    assert_contains(string_at(diff, "sites.0.function"), "app+0x");
    ck_assert_double_eq(number_at(diff, "sites.0.change_bytes"), 2 * 10 * 256);
    ck_assert_double_eq(number_at(diff, "sites.1.change_bytes"), 0);
}

// LOAD and PARSE are named on the command line. `gone` and `fresh` are not alike.
static const char renamed_source[] =
    "#include <stdlib.h>\n"
    "void *volatile kept;\n"
    "#define SITE __attribute__((noinline)) void\n"
    "SITE PARSE(void) { for (int i = 0; i < 40000; i++) kept = malloc(500); }\n"
    "SITE LOAD(void) { PARSE(); kept = malloc(3 << 20); }\n"
    "SITE grows(int units) { while (units--) kept = malloc(1000); }\n"
    "#if UNITS == 2000\n"
    "SITE gone(void) { kept = malloc(300000); }\n"
    "int main(void) { LOAD(); grows(UNITS); gone(); }\n"
    "#else\n"
    "SITE fresh(void) { kept = malloc(900000); }\n"
    "int main(void) { LOAD(); grows(UNITS); fresh(); }\n"
    "#endif\n";

static const char *const intervals[] = {"exact", "16K"};

static json_t *site_named(json_t *diff, const char *function) {
    size_t i;
    json_t *site;
    json_array_foreach(value_at(diff, "sites"), i, site) {
        if (strcmp(string_at(site, "function"), function) == 0) return site;
    }
    ck_abort_msg("%s is no site", function);
}

START_TEST(a_renamed_function_is_its_old_self) {
    shell_ok("echo '%s' >app.c; record() { gcc -g -O0 $2 app.c -o app && "
             "HEAPSIEVE_SEED=$((++seed)) $HEAPSIEVE run --interval %s -o $1 ./app; }; "
             "record before.heap '-DUNITS=2000 -DLOAD=load -DPARSE=parse' && sed -i '1i// moved' "
             "app.c && "
             "record after.heap '-DUNITS=6000 -DLOAD=read_all -DPARSE=decode'",
             renamed_source, intervals[_i]);
    json_t *diff = difference();
    ck_assert_str_eq(string_at(diff, "sites.0.function"), "grows");
    ck_assert_str_eq(string_at(site_named(diff, "decode"), "renamed_from"), "parse");
    ck_assert(json_is_false(value_at(site_named(diff, "decode"), "significant")));
    ck_assert_str_eq(string_at(site_named(diff, "read_all"), "renamed_from"), "load");
    ck_assert_double_eq(number_at(site_named(diff, "gone"), "after_bytes"), 0);
    ck_assert(json_is_null(value_at(site_named(diff, "fresh"), "renamed_from")));
    struct outcome outcome = shell("$HEAPSIEVE diff before.heap after.heap --fail-above 10%%");
    assert_contains(outcome.out, "renamed: parse to decode");
    assert_contains(outcome.err, "grew most is grows");
}

START_TEST(a_function_may_be_renamed_with_its_file) {
    shell_ok("record() { printf '#include <stdlib.h>\\nvoid *kept;\\n"
             "void %%s(int n) { while (n--) kept = malloc(1000); }\\n"
             "int main(void) { %%s(%%s); }' $1 $1 $2 >$1.c && gcc -g -O0 $1.c -o app && "
             "$HEAPSIEVE run --interval exact -o $3 ./app; }; "
             "record parse 100 before.heap && record decode 120 after.heap");
    json_t *site = site_named(difference(), "decode");
    ck_assert_str_eq(string_at(site, "renamed_from"), "parse");
    ck_assert_double_eq(number_at(site, "change_bytes"), 20000);
}

START_TEST(each_format_shows_the_change) {
    record_builds("true");
    char *text = shell_ok("$HEAPSIEVE diff before.heap after.heap");
    assert_contains(text, "+2.93 KiB");
    assert_contains(text, "2 of 3 sites changed");
    assert_lacks(text, "steady");
    char *top = shell_ok("$HEAPSIEVE diff before.heap after.heap -o d.pb.gz && "
                         "go tool pprof -top -unit=B d.pb.gz | awk '{print $1, $6}'");
    assert_contains(top, "3000B grows");
    assert_contains(top, "-700B dropped");
    shell_ok("$HEAPSIEVE diff before.heap after.heap --view live -o live.pb.gz");
    const char *command = "go tool pprof -top -unit=B -sample_index";
    char *live = shell_ok("%s=live_space live.pb.gz | grep %%", command);
    assert_contains(live, "grows");
    ck_assert_str_eq(shell_ok("%s=inuse_space live.pb.gz | grep %%", command), live);
    char *image = shell_ok("$HEAPSIEVE diff before.heap after.heap --format svg");
    assert_contains(image, "dropped\n700 B to 0 B: -700 B");
    assert_contains(shell("$HEAPSIEVE diff before.heap after.heap -o d.folded").err, "no format");
}

static const char *const twins[][2] = {
    {"parse", "parse.constprop.0.isra.0.cold"},
    {"parse", "parse.__uniq.1234.llvm.99"},
    {"helper.1", "helper.27"},
    {"_ZN3app4loadEi", "_ZN3app4loadEi.specialized.2"},
    {"_ZN3app4load17h0123456789abcdefE", "_ZN3app4load17h9f8e7d6c5b4a3210E.llvm.7"},
    {"_RNvCs1234_3app4load", "_RNvCsabcd_3app4load"},
    {"app::load", "app::load::h0123456789abcdef"},
};

START_TEST(what_a_compiler_adds_is_dropped) {
    ck_assert_str_eq(lasting_name(function_name(twins[_i][0])),
                     lasting_name(function_name(twins[_i][1])));
    ck_assert_str_eq(lasting_name("main.load2"), "main.load2");
}

// At a gap of 1M, 4 MiB go unseen in one run of 55. That is no evidence among a hundred sites.
START_TEST(a_coarse_side_may_have_missed_a_site) {
    struct change unseen = {.sides = {{.missed = 1 << 20}, {.value = 4 << 20}}};
    struct change plain = {.sides = {{.missed = 1 << 20}, {.value = 40 << 20}}};
    change_measure(&unseen);
    change_measure(&plain);
    changes_sift((struct change *[]){&unseen, &plain}, 2);
    ck_assert(!unseen.is_real && plain.is_real);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, sites_outlive_a_rebuild);
    tcase_add_test(tests, a_static_function_may_become_inlined);
    tcase_add_test(tests, unnamed_frames_go_by_their_file);
    tcase_add_test(tests, one_stripped_build_goes_by_address);
    tcase_add_loop_test(tests, a_renamed_function_is_its_old_self, 0, COUNT_OF(intervals));
    tcase_add_test(tests, a_function_may_be_renamed_with_its_file);
    tcase_add_test(tests, each_format_shows_the_change);
    tcase_add_loop_test(tests, what_a_compiler_adds_is_dropped, 0, COUNT_OF(twins));
    tcase_add_test(tests, a_coarse_side_may_have_missed_a_site);
}
