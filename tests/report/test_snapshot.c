// Snapshots, and the names that come from beyond a module's own path.
#include "report/load/file.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define RAW                                                                    \
    "cp $HOSTS/report_names app; HEAPSIEVE_OUTPUT=p HEAPSIEVE_INTERVAL=exact " \
    "LD_PRELOAD=$LIBRARY ./app; "
#define TOP "sites.0.frames.0.function"
#define SET_ID "id=$(readelf -n app | awk '/Build ID/ {print $3}'); "

START_TEST(names_outlive_the_binary) {
    char *before = shell_ok(RAW "$HEAPSIEVE report p --format json");
    shell_ok("$HEAPSIEVE snapshot p -o p && $HEAPSIEVE run -o q --interval exact ./app && rm app");
    ck_assert(strcmp(shell_ok("$HEAPSIEVE report p --format json"), before) == 0);
    ck_assert_str_eq(string_at(report_of("q"), TOP), "app::inlined()");
    shell_ok("$HEAPSIEVE snapshot p -o again && cmp p again && $HEAPSIEVE snapshot . -o all");
    ck_assert_uint_eq(json_array_size(value_at(report_of("all"), "processes")), 2); // p once, and q
    assert_contains(shell("head -c -1 all >cut; $HEAPSIEVE report cut").err, "is cut off");
}
END_TEST

START_TEST(names_can_come_later) {
    shell_ok(RAW "mkdir d; mv app d; $HEAPSIEVE snapshot p -o s");
    assert_contains(notices_of(report_of("s")), "app is missing");
    ck_assert_str_eq(string_at(report_of("s --symbols d"), TOP), "app::inlined()");
    shell_ok("cd d; " SET_ID "mkdir -p buildid/$id; mv app buildid/$id/debuginfo; cd ..;"
             "DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_URLS=file://$PWD/d "
             "$HEAPSIEVE snapshot s -o s");
    ck_assert_str_eq(string_at(report_of("s"), TOP), "app::inlined()");
}
END_TEST

START_TEST(unknown_fields_and_records_are_carried) {
    struct hs_header *profile = new_profile("app", "");
    memset(profile + 1, 7, HS_HEADER_BYTES - sizeof *profile);
    memset((char *)add_record(profile, 0x77, 40) + 4, 9, 36);
    profile->end = HS_END_NONE;
    save_profile(profile, "p");
    shell_ok("flock p $HEAPSIEVE snapshot p -o s");
    struct profile_file file;
    ck_assert(profile_file_open("s", &file));
    ck_assert_mem_eq(file.image.items + sizeof *profile, profile + 1,
                     profile->used_bytes - sizeof *profile);
    json_t *report = parse_json(shell_ok("flock s $HEAPSIEVE report s --format json"));
    ck_assert_str_ne(string_at(report, "process.ended"), "running");
    ck_assert_str_eq(string_at(report, "process.ended_by"), "snapshot");
}
END_TEST

START_TEST(run_records_the_signal) {
    shell("$HEAPSIEVE run -o p bash -c 'kill -9 $$'");
    ck_assert_double_eq(number_at(report_of("p"), "process.signal"), 9);
}
END_TEST

START_TEST(a_failure_loses_nothing) {
    shell_ok(RAW "cp p kept");
    ck_assert_int_eq(shell("ulimit -f 1; $HEAPSIEVE snapshot p -o p").status, 2);
    ck_assert_int_eq(shell("$HEAPSIEVE snapshot kept -o p").status, 2);
    ck_assert_str_eq(shell_ok("cmp p kept && ls -A"), "app\nkept\np\n");
}
END_TEST

START_TEST(jit_code_is_named_from_a_fresh_map_only) {
    struct hs_header *profile = new_profile("jit", "");
    profile->pid = (uint32_t)getpid();
    profile->started_unix_ns = (uint64_t)time(NULL) * 1000000000;
    profile->updated_ns = UINT64_C(600000000000);
    hs_ref module = add_module(profile, "");
    add_site(profile, add_frame(profile, add_frame(profile, 0, module, 0x208), module, 0x110), 5);
    save_profile(profile, "p");
    shell_ok(
        "m=/tmp/perf-%d.map; trap 'rm $m' EXIT; set -e;"
        "printf 'junk\\n0x100 20 hot loop\\r\\n200 40 old\\n204 8 new\\n' >$m;"
        "$HEAPSIEVE snapshot p -o fresh; touch -d yesterday $m; $HEAPSIEVE snapshot p -o stale",
        getpid());
    ck_assert_str_eq(string_at(report_of("fresh"), TOP), "hot loop");
    ck_assert(json_is_null(value_at(report_of("fresh"), "sites.0.frames.1.function")));
    ck_assert(json_is_null(value_at(report_of("stale"), TOP)));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, names_outlive_the_binary);
    tcase_add_test(tests, names_can_come_later);
    tcase_add_test(tests, unknown_fields_and_records_are_carried);
    tcase_add_test(tests, run_records_the_signal);
    tcase_add_test(tests, a_failure_loses_nothing);
    tcase_add_test(tests, jit_code_is_named_from_a_fresh_map_only);
}
