#include "sampler/maths.h"
#include "sampler/os/table.h"
#include "sampler/record/filter.h"
#include "sampler/record/live.h"
#include "tests/support/support.h"

START_TEST(a_table_behaves_as_an_array_does) {
    enum { KEYS = 3000 };
    static uint64_t model[KEYS];
    struct hs_table table = {.shared = _i % 2};
    uint64_t state = (uint64_t)_i;
    for (int step = 0; step < 300000; step++) {
        uint64_t i = hs_random(&state) % KEYS, key = (i + 1) << (_i * 4);
        if (hs_table_get(&table, key) != model[i]) ck_abort_msg("wrong value at step %d", step);
        if (hs_random(&state) % 50 == 0)
            ck_assert(hs_table_put(&table, key, model[i] = (uint64_t)step + 1));
    }
    size_t entries = 0;
    for (size_t i = 0; i < KEYS; i++) entries += model[i] != 0;
    ck_assert_uint_eq(table.entries, entries);
}
END_TEST

START_TEST(the_live_set_behaves_as_an_array_does) {
    enum { ADDRESSES = 5000 };
    static uint32_t model[ADDRESSES];
    static struct hs_live live;
    uint64_t state = (uint64_t)_i;
    for (int step = 0; step < 300000; step++) {
        uintptr_t i = hs_random(&state) % ADDRESSES, address = (i + 1) << (3 + _i * 4);
        if (hs_live_may_hold(&live, address) != (model[i] != 0) ||
            (model[i] && !hs_filter_may_hold((void *)address)) ||
            hs_live_unindex(&live, address) != model[i])
            ck_abort_msg("wrong at step %d", step);
        if (model[i]) hs_live_delete(&live, model[i], hs_live_at(&live, model[i]));
        model[i] = 0;
        struct hs_live_sample *block =
            hs_random(&state) % 3 ? hs_live_create(&live, 8, 1, &model[i]) : NULL;
        if (block) hs_live_index(&live, model[i], block, address);
    }
    ck_assert_uint_le(live.highest, ADDRESSES);
}
END_TEST

START_TEST(a_live_sample_keeps_any_size_and_count) {
    static const uint64_t sizes[] = {0, HS_LIVE_HAS_EXTRA - 1, HS_LIVE_HAS_EXTRA, 1 << 30,
                                     UINT64_C(1) << 40};
    static struct hs_live live;
    uint32_t number;
    for (uint32_t i = 0; i < 3000; i++)
        hs_live_create(&live, sizes[i % 5], 1 + i % 3 / 2.0, &number);
    for (uint32_t i = 0; i < 3000; i++) {
        *hs_live_record(&live, i + 1) = i;
        if (i % 2) hs_live_extend(&live, i + 1)->attachments = i;
    }
    for (uint32_t i = 0; i < 3000; i++) {
        struct hs_live_extra extra = hs_live_read(&live, i + 1);
        ck_assert(extra.size_bytes == sizes[i % 5] && extra.count == 1 + i % 3 / 2.0);
        ck_assert(extra.attachments == i % 2 * i && *hs_live_record(&live, i + 1) == i);
    }
}
END_TEST

START_TEST(a_filled_cell_holds_its_addresses_whatever_else_comes_and_goes) {
    const uintptr_t counted = 0x700000, filled = counted + 16;
    ck_assert_uint_eq(hs_filter_index(counted), hs_filter_index(filled));
    hs_filter_add(counted);
    hs_filter_fill(filled);
    for (int i = 0; i < 300; i++) {
        hs_filter_remove(counted);
        ck_assert(hs_filter_may_hold((void *)filled));
        if (i % 2) hs_filter_add(counted);
    }
    hs_filter_clear();
    ck_assert(!hs_filter_may_hold((void *)filled));
}
END_TEST

START_TEST(a_table_out_of_budget_refuses_and_keeps_what_it_has) {
    struct hs_budget budget = {20000};
    struct hs_table table = {.budget = &budget};
    uint64_t key = 1;
    while (hs_table_put(&table, key, key)) key++;
    ck_assert_uint_eq(key - 1, 512 / 8 * 7);
    ck_assert_uint_eq(hs_table_get(&table, key), 0);
    while (--key) ck_assert_uint_eq(hs_table_get(&table, key), key);
}
END_TEST

START_TEST(the_filter_has_no_false_negatives_even_when_full) {
    const uintptr_t address = 0x7f0000001000, step = (uintptr_t)1 << 32; // these share a cell
    for (uintptr_t count = 1; count <= 300; count += 13) {
        for (uintptr_t i = 0; i < count; i++) hs_filter_add(address + i * step);
        for (uintptr_t i = 0; i < count; i++) {
            ck_assert(hs_filter_may_hold((void *)(address + i * step)));
            hs_filter_remove(address + i * step);
        }
        ck_assert_int_eq(hs_filter_may_hold((void *)address), count >= HS_CELL_FULL);
    }
}
END_TEST

START_TEST(the_filter_holds_neighbours_and_tells_a_lone_one_from_the_rest) {
    enum { PLACES = 5 };
    char *const start = (char *)0x7f0000000000; // of a cell
    bool is_held[PLACES] = {0};
    int held = 0, most_since_empty = 0;
    uint64_t state = 1;
    for (int step = 0; step < 20000; step++) {
        size_t i = hs_random(&state) % PLACES;
        (is_held[i] ? hs_filter_remove : hs_filter_add)((uintptr_t)(start + 72 * i));
        held += (is_held[i] = !is_held[i]) ? 1 : -1;
        if (!held || held > most_since_empty) most_since_empty = held;
        bool knows_which = held < 2 && most_since_empty <= 2;
        for (i = 0; i < PLACES; i++)
            if (hs_filter_may_hold(start + 72 * i) != (is_held[i] || !knows_which))
                ck_abort_msg("wrong about place %zu at step %d", i, step);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_filter_holds_neighbours_and_tells_a_lone_one_from_the_rest);
    tcase_add_loop_test(tests, a_table_behaves_as_an_array_does, 0, 6);
    tcase_add_loop_test(tests, the_live_set_behaves_as_an_array_does, 0, 6);
    tcase_add_test(tests, a_live_sample_keeps_any_size_and_count);
    tcase_add_test(tests, a_filled_cell_holds_its_addresses_whatever_else_comes_and_goes);
    tcase_add_test(tests, a_table_out_of_budget_refuses_and_keeps_what_it_has);
    tcase_add_test(tests, the_filter_has_no_false_negatives_even_when_full);
}
