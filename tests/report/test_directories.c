// A directory may hold more than its profiles: copies of them, and files that are not sound.
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <string.h>

static struct hs_header *started_at(uint64_t ns, double bytes) {
    struct hs_header *profile = new_profile("app", "");
    profile->started_unix_ns = profile->started_monotonic_ns = ns;
    profile->updated_ns = 1000;
    add_site(profile, 0, bytes);
    return profile;
}

static json_t *assert_live(const char *target, double bytes, const char *notice) {
    json_t *report = report_of(target);
    ck_assert_double_eq(number_at(report, "totals.live_bytes"), bytes);
    assert_contains(notices_of(report), notice);
    return report;
}

START_TEST(a_real_profile_beside_its_copies_counts_once) {
    shell_ok("mkdir d; HEAPSIEVE_INTERVAL=exact HEAPSIEVE_OUTPUT=d/p.heap LD_PRELOAD=$LIBRARY ls");
    double bytes = number_at(report_of("d"), "totals.live_bytes");
    shell_ok("$HEAPSIEVE snapshot d -o d/saved; cp d/p.heap d/copy.heap");
    json_t *report = assert_live("d", bytes, "counted once, from d/saved");
    ck_assert_uint_eq(json_array_size(value_at(report, "processes")), 1);
    assert_live("d/p.heap <(cat d/p.heap)", bytes, "counted once");
    shell_ok("$HEAPSIEVE diff --fail-above 1%% d/p.heap d");
}
END_TEST

START_TEST(the_latest_sound_copy_counts) {
    shell_ok("mkdir d");
    struct hs_header *profile = started_at(1, 100);
    profile->end = HS_END_NONE;
    save_profile(profile, _i ? "d/a.heap" : "d/z.heap");
    save_profile(started_at(2, 5000), "d/other.heap"); // the same pid, in another container
    shell_ok("$HEAPSIEVE snapshot d -o d/both");
    add_site(profile, 0, 20);
    profile->updated_ns++;
    save_profile(profile, "d/m.heap");
    assert_live("d", 5120, "counted once, from d/m.heap");
    assert_live("d/m.heap d/both", 5120, "d/both holds another copy");
    shell_ok("truncate -s -8 d/m.heap");
    assert_live("d", 5100, "d/m.heap is cut off");
}
END_TEST

static const struct {
    const char *making, *cause;
} bad_files[] = {
    {": >d/bad.heap", "d/bad.heap is empty"},
    {"echo hello >d/bad.heap", "d/bad.heap is not a heapsieve profile"},
    {"head -c 100 other >d/bad.heap", "d/bad.heap is cut off"},
    {"head -c -8 other >d/bad.heap", "d/bad.heap is cut off"},
    {"(head -c 2048 other; head -c 999 /dev/zero) >d/bad.heap", "d/bad.heap is damaged"},
    {"$HEAPSIEVE snapshot other -o - | head -c -8 >d/bad.heap", "d/bad.heap is cut off"},
};

static const char *const readers[] = {
    "report d", "report d --run 9", "report d --beside json", "stats d",
    "leaks d",  "diff good d",      "snapshot d -o saved",
};

static const char *const gates[] = {
    "report d",
    "report d --view mapped",
    "report d --beside json",
    "report saved",
    "leaks d",
    "leaks saved",
    "diff good d",
    "diff d good",
};

START_TEST(an_unsound_file_is_left_out_and_no_gate_passes) {
    struct hs_header *good = started_at(1, 100), *other = started_at(2, 5000);
    good->run_id = other->run_id = 9;
    good->flags = HS_FLAG_MMAP;
    save_profile(good, "good");
    save_profile(other, "other");
    shell_ok("mkdir d; cp good d/good.heap; cp good saved");
    for (size_t i = 0; i < sizeof gates / sizeof *gates; i++)
        shell_ok("$HEAPSIEVE %s --fail-above 1M", gates[i]);
    shell_ok("rm saved; %s", bad_files[_i].making);
    assert_live("d", 100, bad_files[_i].cause);
    for (size_t i = 0; i < sizeof readers / sizeof *readers; i++) {
        char *said = shell_ok("COLUMNS=200 $HEAPSIEVE %s 2>&1", readers[i]);
        assert_contains(said, bad_files[_i].cause);
    }
    assert_live("saved", 100, "was left out of the snapshot");
    for (size_t i = 0; i < sizeof gates / sizeof *gates; i++)
        ck_assert_msg(shell("$HEAPSIEVE %s --fail-above 1M", gates[i]).status == 2, "%s", gates[i]);
    ck_assert_int_eq(shell("$HEAPSIEVE report d --fail-above 10").status, 1);
    ck_assert_int_eq(shell("$HEAPSIEVE report d d/bad.heap").status, 2);
}
END_TEST

START_TEST(control_finds_the_one_process_among_the_rest) {
    struct hs_header *profile = started_at(1, 100);
    profile->end = HS_END_NONE;
    shell_ok("mkdir d; : >d/bad.heap");
    save_profile(profile, "d/p.heap");
    char *said = shell_ok("cp d/p.heap d/a.heap; flock d/p.heap $HEAPSIEVE control d stop 2>&1");
    assert_contains(said, "sampling is off");
    assert_contains(said, "d/bad.heap is empty");
    ck_assert_int_eq(shell("cmp d/p.heap d/a.heap").status, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_real_profile_beside_its_copies_counts_once);
    tcase_add_loop_test(tests, the_latest_sound_copy_counts, 0, 2);
    tcase_add_loop_test(tests, an_unsound_file_is_left_out_and_no_gate_passes, 0,
                        sizeof bad_files / sizeof *bad_files);
    tcase_add_test(tests, control_finds_the_one_process_among_the_rest);
}
