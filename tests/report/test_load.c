// Reading profiles: sound ones, several at once, and every kind of bad one.
#include "report/parse/profile.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct hs_header *one_site(const char *program, double bytes) {
    struct hs_header *profile = new_profile(program, "-x");
    add_site(profile, add_frame(profile, 0, add_module(profile, ""), 0x10), bytes);
    return profile;
}

static void assert_refused(const char *cause) {
    struct outcome outcome = shell("$HEAPSIEVE report bad");
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_str_eq(outcome.out, "");
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, cause);
}

static const struct {
    const char *making, *cause;
} bad_files[] = {
    {"true", "bad does not exist"},
    {"touch bad", "bad is empty"},
    {"mkdir bad", "bad holds no profile"},
    {"mkdir bad; touch bad/b.heap bad/c.heap", "bad/b.heap is empty"},
    {"echo hello >bad", "bad is not a heapsieve profile"},
    {"cp $HEAPSIEVE bad", "bad is not a heapsieve profile"},
    {"head -c 5 good >bad", "bad is cut off"},
    {"head -c 100 good >bad", "bad is cut off"},
    {"head -c -1 good >bad", "bad is cut off"},
    {"(head -c 8 good; printf '\\2'; tail -c +10 good) >bad", "newer format (version 2)"},
};

START_TEST(a_bad_file_gets_one_line) {
    save_profile(one_site("app", 100), "good");
    shell_ok("%s", bad_files[_i].making);
    assert_refused(bad_files[_i].cause);
}
END_TEST

START_TEST(a_damaged_record_is_refused) {
    struct hs_header *profile = new_profile("app", "");
    hs_ref module = add_module(profile, ""), frame = add_frame(profile, 0, module, 1);
    struct hs_site *site = add_site(profile, frame, 1);
    if (_i == 0) site->frame = module;
    if (_i == 1) site->frame = UINT32_MAX;
    if (_i == 2) site->live.bytes = NAN;
    if (_i == 3) site->record.words = 0;
    if (_i == 4) site->record.words++;
    if (_i == 5) profile->command = frame;
    for (int i = 0; _i == 6 && i < HS_MAX_DEPTH; i++) frame = add_frame(profile, frame, module, 1);
    save_profile(profile, "bad");
    assert_refused("bad is damaged");
}
END_TEST

START_TEST(any_flipped_bit_is_refused_or_harmless) {
    struct hs_header *original = one_site("app", 100);
    size_t bytes = original->used_bytes, refused = 0;
    for (size_t bit = 0; bit < bytes * 8; bit++) {
        unsigned char *copy = memcpy(malloc(bytes), original, bytes);
        copy[bit / 8] ^= 1u << bit % 8;
        struct profile profile;
        char *problem = profile_parse(copy, bytes, &profile);
        refused += problem != NULL;
        for (size_t i = 0; !problem && i < profile.sites.count; i++) {
            const struct profile_site *site = &profile.sites.items[i];
            ck_assert(site->frame == NONE || site->frame < profile.frames.count);
            ck_assert(isfinite(site->views[VIEW_LIVE].bytes) && site->views[VIEW_LIVE].bytes >= 0);
        }
        free(problem);
        profile_free(&profile);
        free(copy);
    }
    ck_assert_uint_gt(refused, HS_MAGIC_BYTES * 8);
}
END_TEST

START_TEST(unknown_records_and_spare_room_are_skipped) {
    struct hs_header *profile = one_site("app", 100);
    add_record(profile, 0x7777, 40);
    add_site(profile, 0, 11);
    save_profile(profile, "p");
    shell_ok("echo unpublished >>p");
    ck_assert_double_eq(number_at(report_of("<(cat p)"), "totals.live_bytes"), 111);
}
END_TEST

START_TEST(a_site_that_changed_since_the_peak_gives_what_it_saved) {
    struct hs_header *profile = one_site("app", 100);
    struct hs_site *site = add_site(profile, 0, 5);
    site->at_peak.bytes = 3000;
    site->peak_generation = profile->peak_generation - _i;
    save_profile(profile, "p");
    ck_assert_double_eq(number_at(report_of("p"), "totals.peak_bytes"), _i ? 105 : 3100);
}
END_TEST

START_TEST(the_end_is_told) {
    static const char *const ended[] = {"abrupt", "exit", "exit", "abrupt"};
    struct hs_header *profile = one_site("app", 100);
    profile->end = _i;
    save_profile(profile, "p");
    ck_assert_str_eq(string_at(report_of("p"), "process.ended"), ended[_i]);
    assert_contains(shell_ok("$HEAPSIEVE report p"), _i ? " after 0.0 ms)" : "last active at");
    json_t *locked = parse_json(shell_ok("flock p $HEAPSIEVE report --format json p"));
    ck_assert_str_eq(string_at(locked, "process.ended"), _i ? ended[_i] : "running");
}
END_TEST

START_TEST(profiles_merge_and_peaks_are_not_passed_off) {
    shell_ok("mkdir d; echo notes >d/notes.txt");
    save_profile(one_site("small", 100), "d/a.heap");
    save_profile(one_site("large", 300), "d/b.heap");
    json_t *report = report_of("d d/a.heap");
    ck_assert_uint_eq(json_array_size(value_at(report, "sites")), 1);
    ck_assert_double_eq(number_at(report, "sites.0.live.bytes"), 400);
    ck_assert_str_eq(string_at(report, "processes.0.command.0"), "large");
    ck_assert(json_is_true(value_at(report, "totals.peak_is_sum")));
    ck_assert_double_eq(number_at(report, "totals.largest_peak_bytes"), 300);
    char *text = shell_ok("$HEAPSIEVE report d | tr -s ' '");
    assert_contains(text, "peak 300 B of the largest process, large");
    assert_contains(text, "sum of the processes' own peaks");
}
END_TEST

START_TEST(each_notice_bit_is_told) {
    struct hs_header *profile = one_site("app", 100);
    save_profile(profile, "clean");
    ck_assert_str_eq(notices_of(report_of("clean")), "");
    profile->notices = (HS_NOTICE_STOPPED << 2) - 1; // and one that we do not know
    profile->dropped_samples = profile->missed_frees = 3;
    for (uint32_t end = HS_STACK_DEEP; end <= HS_STACK_OVERFLOW; end++)
        add_site(profile, 0, 100)->stack_end = end;
    save_profile(profile, "p");
    char *notices = notices_of(report_of("p"));
    ck_assert_int_eq(count_lines(notices), 10 + 2 + 3);
    assert_contains(notices, "25% of the allocated bytes were cut at 128 frames");
}
END_TEST

// An exact profile of `ls /`, as the first version of the format recorded it.
// The figures are also what valgrind's DHAT counted for that run of ls.
START_TEST(a_saved_profile_still_reads) {
    json_t *report = report_of("$SOURCE/tests/fixtures/ls.v1.heap");
    ck_assert_str_eq(string_at(report, "process.program"), "/usr/bin/ls");
    ck_assert_str_eq(string_at(report, "process.ended"), "exit");
    ck_assert_double_eq(number_at(report, "totals.allocated_bytes"), 60075);
    ck_assert_double_eq(sum_under(report, NULL, "total.bytes"), 60075);
    ck_assert_double_eq(number_at(report, "totals.peak_bytes"), 54046);
    ck_assert_double_eq(number_at(report, "totals.live_bytes"), 21481);
}
END_TEST

START_TEST(saved_exact_sites_and_python_frames_still_read) {
    json_t *report = report_of("$SOURCE/tests/fixtures/ls.v1.exact-sites.heap");
    ck_assert_double_eq(sum_under(report, NULL, "total.bytes"), 60453); // as Memcheck counted
    ck_assert_double_eq(sum_under(report, NULL, "peak.bytes"), 54115);
    ck_assert_double_eq(sum_under(report, NULL, "live.bytes"), 21865);
    report = report_of("$SOURCE/tests/fixtures/python.v1.frames.heap");
    ck_assert_double_eq(sum_under(report, "<lambda>", "live.bytes"), 50000033);
}
END_TEST

// It has every kind of record of the first release. The program mapped 3 MiB, kept 100,000 bytes
// every 10 ms for 3 s, and was marked after the first.
START_TEST(a_saved_snapshot_still_reads) {
    const char *path = "$SOURCE/tests/fixtures/python.v1.snapshot.heap";
    json_t *report = report_of(path);
    ck_assert_double_eq(number_at(report, "totals.allocated_bytes"), 32368008);
    ck_assert_double_eq(number_at(report, "totals.live_bytes"), 33479054);
    ck_assert_double_eq(number_at(report, "totals.live.count_high"), 253829); // of 4-byte blocks
    ck_assert_double_eq(number_at(report, "totals.mapped.bytes"), 3162112);
    ck_assert_double_gt(sum_under(report, "PyRun_StringFlags", "live.bytes"), 30e6);
    json_t *leaks = parse_json(shell_ok("$HEAPSIEVE leaks --format json %s", path));
    ck_assert_str_eq(string_at(leaks, "suspects.0.verdict"), "growing");
    ck_assert_double_eq_tol(number_at(leaks, "suspects.0.bytes_per_second"), 10e6, 1e6);
    char *stats = shell_ok("$HEAPSIEVE stats %s", path);
    assert_contains(stats, "warm");
    assert_contains(stats, "Resident memory: 37.2 MiB");
    assert_contains(stats, "64 KiB to 128 KiB");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_saved_snapshot_still_reads);
    tcase_add_test(tests, a_saved_profile_still_reads);
    tcase_add_test(tests, saved_exact_sites_and_python_frames_still_read);
    tcase_add_loop_test(tests, a_bad_file_gets_one_line, 0, COUNT_OF(bad_files));
    tcase_add_loop_test(tests, a_damaged_record_is_refused, 0, 7);
    tcase_add_test(tests, any_flipped_bit_is_refused_or_harmless);
    tcase_add_test(tests, unknown_records_and_spare_room_are_skipped);
    tcase_add_loop_test(tests, a_site_that_changed_since_the_peak_gives_what_it_saved, 0, 2);
    tcase_add_loop_test(tests, the_end_is_told, HS_END_NONE, HS_END_EXEC + 1);
    tcase_add_test(tests, profiles_merge_and_peaks_are_not_passed_off);
    tcase_add_test(tests, each_notice_bit_is_told);
}
