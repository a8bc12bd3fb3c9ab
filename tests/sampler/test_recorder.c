#include "sampler/maths.h"
#include "tests/sampler/recording.h"
#include "tests/support/support.h"

#include <string.h>

static struct hs_recorder recorder;

static struct hs_sample whole_block(uintptr_t address, uint64_t bytes) {
    return (struct hs_sample){
        .address = address, .size_bytes = bytes, .count = 1, .interval = HS_INTERVAL_EXACT};
}

START_TEST(the_lazy_peak_equals_a_copy_taken_at_each_peak) {
    enum { SITES = 7, SLOTS = 200 };
    struct {
        uint64_t bytes, site;
    } slots[SLOTS] = {0};
    double live[SITES] = {0}, at_peak[SITES] = {0}, sum = 0, peak = 0;
    uint64_t state = (uint64_t)_i;
    open_recorder(&recorder, 64 << 20);
    for (int step = 0; step < 20000; step++) {
        uintptr_t i = hs_random(&state) % SLOTS, address = 16 * (i + 1);
        double change = -(double)slots[i].bytes;
        if (slots[i].bytes) {
            free_sample(&recorder, address, (struct hs_moment){0});
            slots[i].bytes = 0;
        } else {
            slots[i].site = hs_random(&state) % SITES;
            change = (double)(slots[i].bytes = 1 + hs_random(&state) % 1000);
            add_sample(&recorder, slots[i].site, whole_block(address, slots[i].bytes));
        }
        live[slots[i].site] += change;
        if ((sum += change) > peak) peak = sum, memcpy(at_peak, live, sizeof live);
        for (uintptr_t site = 0; site < SITES; site++)
            if (share_of_peak(&recorder, site).bytes != at_peak[site] ||
                site_record(&recorder, site)->live.bytes != live[site])
                ck_abort_msg("site %d is wrong at step %d", (int)site, step);
    }
    ck_assert_double_eq(recorder.store.header->peak_bytes, peak);
    ck_assert_double_eq(recorder.store.header->live_bytes, sum);
}
END_TEST

START_TEST(frees_take_back_exactly_what_was_added) {
    enum { SLOTS = 1000 };
    uint64_t state = 1;
    open_recorder(&recorder, 64 << 20);
    add_sample(
        &recorder, 0,
        (struct hs_sample){.address = 8, .size_bytes = 3, .count = 1234.567, .interval = 4096});
    const struct hs_tally kept = site_record(&recorder, 0)->live;
    for (int step = 0; step < 1000000; step++) {
        uintptr_t address = 16 * (1 + hs_random(&state) % SLOTS);
        uint64_t bytes = 1 + (hs_random(&state) >> (40 + step % 24)), interval = 4096U << step % 12;
        free_sample(&recorder, address, (struct hs_moment){0});
        add_sample(
            &recorder, 0,
            (struct hs_sample){.address = address,
                               .size_bytes = bytes,
                               .interval = interval,
                               .count = 1 / hs_one_minus_exp((double)bytes / (double)interval)});
    }
    for (uintptr_t i = 1; i <= SLOTS; i++) free_sample(&recorder, 16 * i, (struct hs_moment){0});
    ck_assert_mem_eq(&site_record(&recorder, 0)->live, &kept, sizeof kept);
    ck_assert_double_eq(recorder.store.header->live_bytes, kept.bytes);
}
END_TEST

START_TEST(temporary_means_soon_or_before_the_next_allocation) {
    const struct hs_moment born = {HS_SECOND_NS, 7};
    const struct hs_moment frees[] = {
        {HS_SECOND_NS + 999999, 8}, {60 * HS_SECOND_NS, 7}, {HS_SECOND_NS + 1000000, 8}};
    for (uintptr_t site = 0; site < 3; site++) {
        open_recorder(&recorder, 64 << 20);
        struct hs_sample sample = whole_block(16, 100);
        sample.born = born;
        add_sample(&recorder, site, sample);
        free_sample(&recorder, 16, frees[site]);
        ck_assert_double_eq(site_record(&recorder, site)->temporary.bytes, site < 2 ? 100 : 0);
    }
}
END_TEST

static void free_later(void *address) {
    hs_backlog_remove_freed(&recorder.backlog, *(uintptr_t *)address);
    uint32_t number = hs_live_unindex(&recorder.live, *(uintptr_t *)address);
    if (number) hs_recorder_free(&recorder, number, (struct hs_moment){0});
}

static void defer_free(uintptr_t address) {
    if (hs_backlog_add_freed(&recorder.backlog, address))
        hs_recorder_defer(
            &recorder, hs_backlog_create(&recorder.backlog, free_later, &address, sizeof address));
}

START_TEST(a_deferred_free_is_not_taken_for_a_later_block) {
    open_recorder(&recorder, 64 << 20);
    add_sample(&recorder, 0, whole_block(16, 100));
    defer_free(16);
    add_sample(&recorder, 1, whole_block(16, 5));
    make_room(&recorder);
    ck_assert_double_eq(recorder.store.header->live_bytes, 5);
    ck_assert_uint_eq(recorder.store.header->missed_frees, 0);
}
END_TEST

START_TEST(any_number_of_frees_can_be_deferred_and_each_address_takes_one_entry) {
    enum { BLOCKS = 200000 };
    open_recorder(&recorder, 1 << 20);
    for (uintptr_t i = 1; i <= BLOCKS; i++) add_sample(&recorder, 0, whole_block(16 * i, 10));
    for (int round = 0; round < 3; round++)
        for (uintptr_t i = 1; i <= BLOCKS; i++) defer_free(16 * i);
    ck_assert_uint_eq(recorder.store.header->deferred_records, BLOCKS);
    make_room(&recorder);
    ck_assert_double_eq(recorder.store.header->live_bytes, 0);
    ck_assert_uint_eq(recorder.store.header->deferred_records, 0);
    ck_assert_uint_eq(recorder.backlog.usage, 0);
}
END_TEST

START_TEST(stacks_past_the_size_limit_keep_their_bytes_in_the_overflow_site) {
    enum { LIMIT = 1 << 20, SITES = 50000 };
    open_recorder(&recorder, LIMIT);
    for (uintptr_t site = 0; site < SITES; site++) {
        add_sample(&recorder, site, whole_block(16, 10));
        free_sample(&recorder, 16, (struct hs_moment){0});
    }
    uintptr_t kept = 0;
    while (site_record(&recorder, kept)->stack_end != HS_STACK_OVERFLOW) kept++;
    ck_assert_uint_gt(kept, 1000);
    ck_assert_double_eq(site_record(&recorder, kept)->total.bytes, 10.0 * (double)(SITES - kept));
    ck_assert_uint_le(recorder.storage.mapped_bytes, LIMIT);
    ck_assert_uint_eq(recorder.store.header->notices, HS_NOTICE_SIZE_LIMIT | HS_NOTICE_NO_DETAILS);
}
END_TEST

// The stacks are the paths of a tree, met in random order and under two thread names.
START_TEST(a_frame_under_one_caller_has_one_record) {
    enum { DEPTH = 7, PATHS = 1 << DEPTH };
    open_recorder(&recorder, 64 << 20);
    hs_ref sites[2][PATHS] = {0};
    uint64_t state = 1;
    for (uint32_t step = 0; step < 5000; step++) {
        uint64_t path = hs_random(&state) % PATHS, thread = hs_random(&state) % 2;
        uintptr_t frames[DEPTH];
        for (int i = 0; i < DEPTH; i++) frames[i] = 0x100 + (path >> i & 1);
        // A new generation each time, so that no short cut is taken.
        struct hs_stack stack = {.frames = frames, .depth = DEPTH, .generation = step};
        make_room(&recorder);
        hs_ref site = hs_sites_find(&recorder.sites, &stack, (hs_ref)thread);
        if (!sites[thread][path]) sites[thread][path] = site;
        ck_assert_uint_eq(site, sites[thread][path]);
    }
    size_t records[HS_KIND_SITE + 1] = {0};
    for (size_t at = HS_HEADER_BYTES; at < recorder.store.used_bytes;) {
        const struct hs_record *record = (const void *)(recorder.store.records + at);
        records[record->kind]++;
        at += (size_t)record->words * HS_WORD_BYTES;
    }
    ck_assert_uint_eq(records[HS_KIND_FRAME], 2 * PATHS - 2);
    ck_assert_uint_eq(records[HS_KIND_SITE], 2 * (size_t)PATHS);
}
END_TEST

START_TEST(a_deferred_stack_outlives_pythons_names) {
    static struct hs_recorder deferring;
    open_recorder(&deferring, 64 << 20);
    char name[] = "gr\xf6\xdf";
    uint16_t file[] = {0x6587, 0xdcff, 0xd800, '.'};
    const struct hs_python_frame python = {1, {name, 4, 1}, {file, 4, 2}, 7};
    const uintptr_t frames[] = {0x100, HS_PYTHON_FRAME | 1};
    const struct hs_stack stack = {
        .frames = frames, .depth = 2, .python_count = 1, .python = &python};
    const struct hs_stack *saved = hs_backlog_save_stack(&deferring.backlog, &stack, find_no_code);
    memset(name, 0, sizeof name);
    memset(file, 0, sizeof file);
    make_room(&deferring);
    const struct hs_site *site =
        hs_store_at(&deferring.store, hs_sites_find(&deferring.sites, saved, 0));
    const struct hs_frame *frame = hs_store_at(&deferring.store, site->frame);
    const struct hs_python_function *function = hs_store_at(&deferring.store, frame->module);
    ck_assert_uint_eq(frame->offset, 7);
    ck_assert_str_eq(function->text, "größ");
    ck_assert_str_eq(function->text + function->name_bytes + 1, "文\xff\ufffd.");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_deferred_stack_outlives_pythons_names);
    tcase_add_test(tests, a_frame_under_one_caller_has_one_record);
    tcase_add_loop_test(tests, the_lazy_peak_equals_a_copy_taken_at_each_peak, 0, 5);
    tcase_add_test(tests, frees_take_back_exactly_what_was_added);
    tcase_add_test(tests, temporary_means_soon_or_before_the_next_allocation);
    tcase_add_test(tests, a_deferred_free_is_not_taken_for_a_later_block);
    tcase_add_test(tests, any_number_of_frees_can_be_deferred_and_each_address_takes_one_entry);
    tcase_add_test(tests, stacks_past_the_size_limit_keep_their_bytes_in_the_overflow_site);
}
