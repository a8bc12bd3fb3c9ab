// No curve shows a size that never was, even to a reader who joins its points with straight lines.
#include "tests/report/builder.h"
#include "tests/support/profiling.h"

#include <math.h>

#define MIB (1 << 20)
#define SECOND_NS UINT64_C(1000000000)

static json_t *timeline_of(const char *target) {
    json_t *stats = parse_json(shell_ok("$HEAPSIEVE stats %s --format json", target));
    return value_at(stats, "processes.0.timeline");
}

static double joined_at(json_t *timeline, const char *field, double seconds) {
    for (size_t i = 1; i < json_array_size(timeline); i++) {
        json_t *from = json_array_get(timeline, i - 1), *to = json_array_get(timeline, i);
        double start = number_at(from, "seconds"), end = number_at(to, "seconds");
        if (end < seconds) continue;
        double share = (seconds - start) / (end - start);
        return number_at(from, field) * (1 - share) + number_at(to, field) * share;
    }
    return NAN;
}

#define assert_live(timeline, seconds, mebibytes) \
    ck_assert_double_eq_tol(joined_at(timeline, "live.bytes", seconds) / MIB, mebibytes, 0.01)

START_TEST(a_step_is_a_rectangle) {
    json_t *report = profile_of(0, EXACT, "$HOSTS/stepping");
    double up = number_at(report, "process.peak_seconds");
    json_t *timeline = timeline_of("profiles");
    assert_live(timeline, up - 0.1, 1);
    assert_live(timeline, up + 0.1, 101);
    assert_live(timeline, number_at(report, "process.seconds") - 0.1, 1);
    ck_assert_double_eq(joined_at(timeline, "highest_bytes", up - 0.1), MIB);
}

// As the first release left it: busy at 1 MiB for 2 s, at 101 MiB from 10 s to 20 s, and at 1 MiB
// until 30 s. The point at 10 s was merged into the one at 20 s.
static void save_merged_step(const char *path) {
    struct hs_header *profile = new_profile("app", "");
    add_site(profile, 0, MIB);
    struct hs_site *step = add_site(profile, 0, 100 * MIB);
    step->at_peak = step->live;
    step->peak_generation = 1;
    step->live = (struct hs_tally){0};
    step->changed_ns = 20 * SECOND_NS;
    profile->live_bytes = MIB;
    profile->peak_ns = 10 * SECOND_NS;
    profile->updated_ns = 30 * SECOND_NS;
    struct hs_history *history = add_record(profile, HS_KIND_HISTORY, sizeof *history);
    history->site = ref_of(profile, step);
    history->shift = hs_history_shift(step->changed_ns);
    for (uint64_t i = 0; i << history->shift <= step->changed_ns; i++)
        history->live_bytes[i] = i << history->shift > profile->peak_ns ? 100.0F * MIB : 0;
    struct hs_timeline *timeline = add_record(profile, HS_KIND_TIMELINE, sizeof *timeline);
    for (uint64_t i = 1; i <= 200; i++)
        timeline->points[timeline->count++] =
            (struct hs_point){.ns = i * SECOND_NS / 100, .live_bytes = MIB};
    timeline->points[timeline->count++] =
        (struct hs_point){.ns = 20 * SECOND_NS, .live_bytes = MIB, .highest_bytes = 101 * MIB};
    save_profile(profile, path);
}

START_TEST(a_stretch_that_an_older_library_merged_away_comes_back) {
    save_merged_step("old");
    json_t *timeline = timeline_of("old");
    for (int second = 1; second < 30; second++)
        if (second != 10 && second != 20)
            assert_live(timeline, second, second > 10 && second < 20 ? 101 : 1);
    // A third of the chart's 68 columns, less what lies before the first checkpoint.
    ck_assert_str_eq(shell_ok("$HEAPSIEVE stats old | grep '101 MiB ┤' | grep -o █ | wc -l"),
                     "21\n");
}

// Each point's resident size was read when the next event came, 10 s later.
START_TEST(resident_memory_is_not_drawn_before_it_is_known) {
    struct hs_header *profile = new_profile("app", "");
    profile->updated_ns = 30 * SECOND_NS;
    struct hs_timeline *timeline = add_record(profile, HS_KIND_TIMELINE, sizeof *timeline);
    timeline->points[0] =
        (struct hs_point){.ns = 1000, .live_bytes = 50 * MIB, .resident_bytes = 51 * MIB};
    timeline->points[1] = (struct hs_point){
        .ns = 10 * SECOND_NS, .live_bytes = 50 * MIB, .resident_bytes = 500 * MIB};
    timeline->points[2] = (struct hs_point){.ns = 20 * SECOND_NS};
    timeline->count = 3;
    save_profile(profile, "p");
    size_t i;
    json_t *points = timeline_of("p"), *point;
    double first_seconds[2] = {INFINITY, INFINITY};
    json_array_foreach(points, i, point) {
        double bytes = json_number_value(value_at(point, "resident_bytes"));
        double *first = &first_seconds[bytes == 500 * MIB];
        if (bytes > 0) *first = fmin(*first, number_at(point, "seconds"));
    }
    ck_assert_double_eq_tol(first_seconds[0], 0, 0.01);
    ck_assert_double_eq_tol(first_seconds[1], 20, 0.01);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_step_is_a_rectangle);
    tcase_add_test(tests, resident_memory_is_not_drawn_before_it_is_known);
    tcase_add_test(tests, a_stretch_that_an_older_library_merged_away_comes_back);
}
