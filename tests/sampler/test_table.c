#include "sampler/filter.h"
#include "sampler/live.h"
#include "sampler/maths.h"
#include "sampler/table.h"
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
        if (model[i]) hs_live_delete(&live, model[i]);
        model[i] = hs_random(&state) % 3 ? hs_live_create(&live) : 0;
        if (model[i]) hs_live_index(&live, model[i], address);
    }
    ck_assert_uint_le(live.highest, ADDRESSES);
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
    const uintptr_t address = 0x7f0000001000, step = (uintptr_t)1 << 32; // these share a counter
    for (uintptr_t count = 1; count <= 300; count += 13) {
        for (uintptr_t i = 0; i < count; i++) hs_filter_add(address + i * step);
        for (uintptr_t i = 0; i < count; i++) {
            ck_assert(hs_filter_may_hold((void *)(address + i * step)));
            hs_filter_remove(address + i * step);
        }
        ck_assert_int_eq(hs_filter_may_hold((void *)address), count >= UINT8_MAX);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_table_behaves_as_an_array_does, 0, 6);
    tcase_add_loop_test(tests, the_live_set_behaves_as_an_array_does, 0, 6);
    tcase_add_test(tests, a_table_out_of_budget_refuses_and_keeps_what_it_has);
    tcase_add_test(tests, the_filter_has_no_false_negatives_even_when_full);
}
