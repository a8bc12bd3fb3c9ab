// The short records of `exact` say what the full ones would, and many more of them fit.
#include "report/parse/profile.h"
#include "sampler/maths.h"
#include "tests/report/builder.h"
#include "tests/sampler/recording.h"
#include "tests/support/profiling.h"

enum { STACKS = 32, DEPTH = 5, SLOTS = 300 };

static struct hs_recorder recorder;

static struct profile parsed(const void *bytes, size_t count) {
    struct profile profile;
    char *problem = profile_parse(bytes, count, &profile);
    ck_assert_msg(!problem, "it %s", problem);
    return profile;
}

static struct profile recorded(void) {
    char *copy = malloc(recorder.store.used_bytes);
    memcpy(copy, recorder.store.records, recorder.store.used_bytes);
    hs_store_copy_header(&recorder.store, (void *)copy);
    return parsed(copy, recorder.store.used_bytes);
}

// A stack spells its number in binary. The last two frames are in another module.
static hs_ref find_stack(uint64_t number) {
    uintptr_t frames[DEPTH];
    for (int i = 0; i < DEPTH; i++)
        frames[i] = ((uintptr_t)(i / 3) << 32) + 0x100 + (number >> i & 1);
    make_room(&recorder);
    return hs_sites_find(&recorder.sites, &(struct hs_stack){.frames = frames, .depth = DEPTH}, 0);
}

static uint32_t number_of(const struct profile *profile, const struct profile_site *site) {
    uint32_t number = 0;
    ck_assert_uint_eq(profile->frames.items[site->frame].depth, DEPTH);
    for (uint32_t i = site->frame; i != NONE; i = profile->frames.items[i].caller) {
        const struct profile_frame *frame = &profile->frames.items[i];
        ck_assert_uint_eq(profile->modules.items[frame->module].record->start >> 32,
                          frame->depth > 3);
        number = number << 1 | (frame->offset & 1);
    }
    return number;
}

// Exact blocks come and go. If `switches`, they then only go, while other blocks are sampled at the
// first half of the stacks. Those find their sites as threads do: anew, or in a memo.
static struct profile replay(uint64_t setting, bool switches) {
    enum { STEPS = 6000 };
    bool is_live[SLOTS] = {0};
    hs_ref memo[STACKS];
    uint64_t state = 1, now_ns = 0;
    open_recorder(&recorder, 64 << 20);
    recorder.store.header->interval_setting = setting;
    for (uint64_t i = 0; i < STACKS; i++) memo[i] = find_stack(i);
    for (uint32_t step = 0; step < STEPS; step++) {
        bool is_sampled = switches && step > STEPS - SLOTS;
        if (is_sampled) recorder.store.header->interval_setting = 1000;
        uintptr_t slot = hs_random(&state) % SLOTS, address = 16 * (slot + 1);
        struct hs_moment now = {now_ns += hs_random(&state) % 50000, step};
        is_live[slot] = !is_live[slot];
        if (!is_live[slot]) {
            free_sample(&recorder, address, now);
            continue;
        }
        uint64_t number = hs_random(&state) % (is_sampled ? STACKS / 2 : STACKS);
        struct hs_sample sample = {address,
                                   1 + hs_random(&state) % 1000,
                                   is_sampled ? 2 : 1,
                                   is_sampled ? 1000 : HS_INTERVAL_EXACT,
                                   now,
                                   find_stack(number)};
        if (step % 2) sample.site = memo[number];
        hs_recorder_advance(&recorder, now_ns);
        hs_recorder_add(&recorder, &sample);
        if (step % 1000 == 0) hs_recorder_repair(&recorder);
    }
    return recorded();
}

START_TEST(short_records_say_what_full_ones_would) {
    bool switches = _i;
    struct profile full = replay(HS_INTERVAL_AUTO, switches),
                   brief = replay(HS_INTERVAL_EXACT, switches);
    ck_assert_uint_eq(brief.frames.count, full.frames.count);
    ck_assert_uint_eq(brief.sites.count, STACKS + (switches ? STACKS / 2 : 0));
    struct hs_tally sums[STACKS][VIEW_COUNT] = {0};
    for (size_t i = 0; i < brief.sites.count; i++)
        for (enum view view = 0; view < VIEW_COUNT; view++)
            hs_tally_add(&sums[number_of(&brief, &brief.sites.items[i])][view],
                         brief.sites.items[i].views[view]);
    int rivals = 0;
    for (uint32_t i = 0; i < STACKS; i++) {
        const struct profile_site *expected = &full.sites.items[i], *site = &brief.sites.items[i];
        ck_assert_uint_eq(number_of(&brief, site), i);
        ck_assert_mem_eq(sums[i], expected->views, sizeof sums[i]);
        if (switches && i < STACKS / 2) continue;
        ck_assert_mem_eq(site->rivals, expected->rivals, sizeof site->rivals);
        ck_assert_mem_eq(site->history->live_bytes, expected->history->live_bytes,
                         sizeof site->history->live_bytes);
        rivals += site->rivals[0].bytes != site->rivals[1].bytes;
    }
    ck_assert_int_eq(rivals > 0, switches);
}
END_TEST

START_TEST(exact_blocks_are_spared_when_later_samples_are_thinned) {
    enum { BLOCKS = 5000 };
    open_recorder(&recorder, 1 << 20);
    for (uintptr_t i = 0; i < 2 * (uintptr_t)BLOCKS; i++) {
        uint64_t interval = recorder.store.header->interval_setting =
            i < BLOCKS ? HS_INTERVAL_EXACT : 16;
        add_sample(&recorder, 0,
                   (struct hs_sample){.address = 16 * (i + 1),
                                      .size_bytes = 10,
                                      .count = i < BLOCKS ? 1 : 2,
                                      .interval = interval});
    }
    struct profile profile = recorded();
    ck_assert(profile.header.notices & HS_NOTICE_THINNED);
    ck_assert_double_eq(profile.sites.items[0].views[VIEW_LIVE].samples, BLOCKS);
    ck_assert_double_le(profile.sites.items[1].views[VIEW_LIVE].samples,
                        (double)recorder.live_limit);
}
END_TEST

START_TEST(a_callee_must_follow_a_frame) {
    struct hs_header *header = new_profile("program", "argument");
    add_site(header, 0, 1);
    add_record(header, HS_KIND_CALLEE, sizeof(struct hs_callee));
    struct profile profile;
    char *problem = profile_parse(header, header->used_bytes, &profile);
    assert_contains(problem, "is damaged");
}
END_TEST

static long resident_kib(const char *settings, long stacks) {
    return strtol(shell_ok("$BUILD/bench/launch cost 1 %s $BUILD/bench/recursive %ld 1 >bytes; cut "
                           "-d' ' -f3 cost",
                           settings, stacks),
                  NULL, 10) /
           1024;
}

// The second row has more stacks than fit.
START_TEST(deep_recursion_stays_within_the_default_size) {
    const long stacks = _i ? 500000 : 250000;
    long bare_kib = resident_kib("", stacks);
    ck_assert_int_le(
        resident_kib(EXACT " HEAPSIEVE_OUTPUT=$PWD/x.heap LD_PRELOAD=$LIBRARY", stacks) - bare_kib,
        64 << 10);
    size_t bytes = strtoul(shell_ok("wc -c <x.heap"), NULL, 10);
    ck_assert_uint_le(bytes, 64 << 20);
    void *file = malloc(bytes);
    FILE *stream = fopen("x.heap", "rb");
    ck_assert(stream && fread(file, bytes, 1, stream) == 1 && fclose(stream) == 0);
    struct profile profile = parsed(file, bytes);
    double total_bytes = 0;
    long found = 0, overflows = 0;
    for (size_t i = 0; i < profile.sites.count; i++) {
        const struct profile_site *site = &profile.sites.items[i];
        overflows += site->stack_end == HS_STACK_OVERFLOW;
        if (site->views[VIEW_TOTAL].count == 1) continue; // the buffer of standard output
        found += site->stack_end == HS_STACK_WHOLE;
        total_bytes += site->views[VIEW_TOTAL].bytes;
    }
    ck_assert_int_eq(overflows, _i);
    ck_assert_int_eq((profile.header.notices & HS_NOTICE_SIZE_LIMIT) != 0, _i);
    ck_assert(profile.header.notices & HS_NOTICE_NO_DETAILS);
    ck_assert_int_ge(found, 250000);
    if (!_i) ck_assert_double_eq(total_bytes, strtod(read_file("bytes"), NULL));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, short_records_say_what_full_ones_would, 0, 2);
    tcase_add_test(tests, exact_blocks_are_spared_when_later_samples_are_thinned);
    tcase_add_test(tests, a_callee_must_follow_a_frame);
    tcase_add_loop_test(tests, deep_recursion_stays_within_the_default_size, 0, 2);
}
