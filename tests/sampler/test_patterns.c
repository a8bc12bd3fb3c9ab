// Bias and coverage, with the throttle, thinning and changes of the interval all in play.
#include "report/base/interval.h"
#include "tests/sampler/patterns.h"
#include "tests/sampler/simulation.h"
#include "tests/support/statistics.h"
#include "tests/support/support.h"

enum { TOTAL, LIVE, VIEWS };

// One site in one view, over many runs. Errors are relative.
struct score {
    double truth, runs, errors, squares, samples, shown, covered;
};

static struct simulation process;
static int kept_scale = 1; // larger kept blocks get more samples, which gives a test more power
static struct score scores[PATTERN_SITES][VIEWS];

static void run_rounds(const struct phase *phase, struct actor *thread) {
    for (int round = 0; round < phase->rounds; round++) {
        process.now_ns += (uint64_t)phase->round_ns;
        for (const struct stream *stream = phase->streams; stream < phase->streams + 2; stream++) {
            if (!is_due(stream, round)) continue;
            int bytes = stream->bytes * (stream->is_kept ? kept_scale : 1);
            allocate(&process, thread, stream->site, bytes, stream->is_kept);
            scores[stream->site][TOTAL].truth += bytes;
            if (stream->is_kept) scores[stream->site][LIVE].truth += bytes;
        }
    }
}

static void judge(struct score *score, struct hs_tally tally, double max_interval_bytes) {
    if (score->truth == 0) return;
    struct interval interval = interval_of(tally.bytes, tally.variance, max_interval_bytes);
    double error = tally.bytes / score->truth - 1;
    score->runs++;
    score->errors += error;
    score->squares += error * error;
    score->samples += tally.samples;
    score->shown += max_interval_bytes > 0; // a site that was never sampled is in no report
    score->covered += interval.low <= score->truth && score->truth <= interval.high;
    score->truth = 0;
}

static void run(const struct pattern *pattern, uint64_t seed, bool is_disturbed) {
    start_simulation(&process, seed, 8000);
    process.policy.has_default_rate = true; // the default settings
    if (is_disturbed) process.recorder.live_limit = (size_t)32 * kept_scale;
    struct actor first = start_thread(&process);
    for (int i = 0; i < PATTERN_SITES; i++) {
        const struct phase *phase = &pattern->phases[i];
        if (is_disturbed) process.policy.setting = (seed + i) % 4 ? HS_INTERVAL_AUTO : 30000;
        if (!phase->threads) run_rounds(phase, &first);
        for (int started = 0; started < phase->threads; started++) {
            struct actor thread = start_thread(&process);
            run_rounds(phase, &thread);
            publish(&process, &thread);
        }
    }
    for (uintptr_t site = 0; site < PATTERN_SITES; site++) {
        const struct hs_site *record = site_record(&process.recorder, site);
        // As the command does, with the widest interval of the site's threads, which have one name.
        double widest_bytes =
            record->total.samples > 0 ? process.recorder.store.header->max_interval_bytes : 0;
        judge(&scores[site][TOTAL], record->total, widest_bytes);
        judge(&scores[site][LIVE], record->live, widest_bytes);
    }
}

START_TEST(no_site_is_biased_by_one_percent) {
    static const uint64_t seeds[PATTERNS] = {2500, 1500, 2500, 3000, 3000};
    kept_scale = 16;
    for (uint64_t seed = 0; seed < seeds[_i]; seed++) run(&patterns[_i], seed, true);
    for (int i = 0; i < PATTERN_SITES * VIEWS; i++) {
        const struct score *score = &scores[i / VIEWS][i % VIEWS];
        if (score->runs == 0) continue;
        double bias = score->errors / score->runs, error = sqrt(score->squares) / score->runs;
        ck_assert_double_le(fabs(bias), MOST_STANDARD_ERRORS * error);
        // The power: the whole 95% interval of the bias is under 1%.
        ck_assert_double_lt(fabs(bias) + 2 * error, 0.01);
    }
}
END_TEST

START_TEST(intervals_cover_the_truth) {
    for (uint64_t seed = 0; seed < 1200; seed++) run(&patterns[_i / 2], seed, _i % 2);
    for (int i = 0; i < PATTERN_SITES * VIEWS; i++) {
        const struct score *score = &scores[i / VIEWS][i % VIEWS];
        if (score->runs == 0) continue;
        double coverage = score->covered / score->shown;
        ck_assert_double_ge(coverage, 0.93);
        if (score->samples / score->runs >= 20) ck_assert_double_le(coverage, 0.99);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, no_site_is_biased_by_one_percent, 0, PATTERNS);
    tcase_add_loop_test(tests, intervals_cover_the_truth, 0, 2 * PATTERNS);
}
