#include "sampler/thinning.h"
#include "tests/sampler/recording.h"
#include "tests/support/statistics.h"
#include "tests/support/support.h"

enum { LIMIT = 512, BLOCKS = 4000, SITES = 3, HEAVY_BYTES = 1 << 24 };

static struct hs_recorder recorder;
static const uint64_t sizes[SITES] = {700, 1000, 3000};

// The sites take turns in time, so that the first goes through every thinning and the last few.
// A site after them has one heavy block.
static void overfill(uint64_t seed) {
    open_recorder(&recorder, 64 << 20);
    recorder.live_limit = LIMIT;
    recorder.random = seed;
    struct hs_sample sample = {.address = 16, .size_bytes = HEAVY_BYTES, .count = 1, .interval = 1};
    add_sample(&recorder, SITES, sample);
    for (uintptr_t i = 0; i < (uintptr_t)SITES * BLOCKS; i++) {
        sample.address += 16;
        sample.size_bytes = sizes[i / BLOCKS];
        add_sample(&recorder, i / BLOCKS, sample);
        if (recorder.live.indexed > LIMIT) ck_abort_msg("the live set has outgrown its limit");
    }
}

START_TEST(every_site_and_its_variance_stay_unbiased) {
    enum { SEEDS = 300 };
    struct hs_tally sums[SITES] = {0};
    double squares[SITES] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        overfill(seed);
        for (uintptr_t site = 0; site < SITES; site++) {
            struct hs_tally live = site_record(&recorder, site)->live;
            sums[site].bytes += live.bytes;
            sums[site].variance += live.variance;
            squares[site] += pow(live.bytes - (double)(BLOCKS * sizes[site]), 2);
        }
    }
    for (int site = 0; site < SITES; site++) {
        assert_near(sums[site].bytes, (double)(sizes[site] * SEEDS * BLOCKS), squares[site]);
        assert_near(squares[site], sums[site].variance, 2 * pow(sums[site].variance, 2) / SEEDS);
    }
}
END_TEST

START_TEST(heavy_blocks_and_totals_are_spared) {
    overfill(1);
    ck_assert(recorder.store.header->notices & HS_NOTICE_THINNED);
    ck_assert_double_eq(site_record(&recorder, SITES)->live.bytes, HEAVY_BYTES);
    ck_assert_double_eq(site_record(&recorder, SITES)->live.variance, 0);
    ck_assert_double_eq(site_record(&recorder, 0)->total.bytes, (double)(BLOCKS * sizes[0]));
}
END_TEST

START_TEST(freeing_every_block_leaves_nothing) {
    overfill(2);
    for (uintptr_t i = 0; i <= (uintptr_t)SITES * BLOCKS; i++)
        free_sample(&recorder, 16 * (i + 1), (struct hs_moment){0});
    ck_assert_uint_eq(recorder.live.indexed, 0);
    ck_assert_double_eq(recorder.store.header->live_bytes, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_site_and_its_variance_stay_unbiased);
    tcase_add_test(tests, heavy_blocks_and_totals_are_spared);
    tcase_add_test(tests, freeing_every_block_leaves_nothing);
}
