// Growth with no clear trend, and the sums that the gate and the account make of it.
#include "report/leaks/gate.h"
#include "report/render/leaks.h"
#include "tests/leaks/simulation.h"

#define MIB 1048576.0

enum { TICKS = 800, TICK_NS = 10000000, BLOCK_BYTES = 64 << 10, LEAK = 0, CACHE, CHURN };

static void *slots[TICKS];

static void tick(void) {
    now_ns += TICK_NS;
    give(allocate_at(CHURN, 0, BLOCK_BYTES));
}

static int gate(const struct leaks *leaks, const char *text) {
    struct leak_limit limit;
    ck_assert(leak_limit_parse(text, &limit));
    return gate_leaks(leaks, limit);
}

static void assert_unsure(const struct leaks *leaks, double bytes) {
    ck_assert_uint_eq(leaks->suspects.count, 1);
    ck_assert_int_eq(leaks->suspects.items[0].growth.verdict, VERDICT_UNSURE);
    ck_assert_uint_eq(suspect_line(leaks, 0), LEAK);
    ck_assert_double_eq_tol(leaks->suspects.items[0].most_bytes, bytes, bytes / 100);
    ck_assert_int_eq(gate(leaks, "1M/h"), 2);
}

START_TEST(a_shrinking_cache_hides_no_leak) {
    simulation_start(1, 1024);
    for (int i = 0; i < TICKS; i++) slots[i] = allocate_at(CACHE, 0, BLOCK_BYTES);
    for (int i = 0; i < TICKS; i++, tick()) {
        give(slots[i]);
        allocate_at(LEAK, 0, BLOCK_BYTES);
    }
    struct leaks leaks = judge(0);
    assert_unsure(&leaks, 50 * MIB);
}
END_TEST

START_TEST(a_late_or_rare_leak_passes_no_gate) {
    bool is_rare = _i & 1, has_exited = _i & 2;
    simulation_start(1, 1024);
    for (int i = 0; i < TICKS; i++, tick())
        if (is_rare ? i % 480 == 10 : i >= TICKS - 20)
            allocate_at(LEAK, 0, is_rare ? 10 << 20 : 1 << 20);
    if (has_exited) recorder.store.header->end = HS_END_EXIT;
    struct leaks leaks = judge(0);
    if (has_exited)
        assert_unsure(&leaks, 20 * MIB);
    else
        assert_contains(leaks.notices.items[leaks.notices.count - 1],
                        is_rare ? "gained 10.0 MiB" : "gained 20.0 MiB");
    ck_assert_int_eq(gate(&leaks, "1M/h"), 2);
    ck_assert_int_eq(gate(&leaks, "1G/s"), 0);
}
END_TEST

START_TEST(data_that_is_reloaded_passes) {
    simulation_start(1, 1024);
    for (int i = 0; i < TICKS; i++, tick()) {
        if (i % 250) continue;
        void *old = slots[0];
        slots[0] = allocate_at(CACHE, 0, 10 << 20);
        give(old);
    }
    struct leaks leaks = judge(0);
    ck_assert_int_eq(gate(&leaks, "1M/h"), 0);
}
END_TEST

// The clean-up spans a checkpoint.
START_TEST(the_account_ends_before_the_clean_up) {
    simulation_start(1, 1024);
    for (int i = 0; i < TICKS; i++, tick()) slots[i] = allocate_at(LEAK, 0, BLOCK_BYTES);
    for (int i = 0; i < TICKS; i++) {
        give(slots[i]);
        if (i % 20 == 0) tick();
    }
    recorder.store.header->end = HS_END_EXIT;
    struct leaks leaks = judge(0);
    const struct account *account = leaks.accounts.items;
    ck_assert_double_eq_tol(account->suspect_bytes / (account->to_seconds - account->from_seconds),
                            6.25 * MIB, 0.1 * MIB);
}
END_TEST

// Three workers live for 10 s each, and start so many seconds apart.
START_TEST(rates_add_up_only_while_workers_overlap) {
    static const struct {
        double apart_seconds;
        const char *answer, *passed, *failed;
    } rows[] = {{9.9, "1 site keeps growing, by 6.2", "7M/s", "5M/s"},
                {6, "1 site keeps growing, by 12.", "14M/s", "11M/s"},
                {0, "1 site keeps growing, by 18.", "21M/s", "17M/s"}};
    simulation_start(1, 1024);
    for (int i = 0; i < 1000; i++, tick()) allocate_at(LEAK, 0, BLOCK_BYTES);
    struct leaks leaks = judge(0);
    struct model model = *leaks.model;
    struct process processes[3];
    struct suspect suspects[3];
    for (uint32_t i = 0; i < 3; i++) {
        processes[i] = model.processes.items[0];
        processes[i].running = processes[i].caught_running = false;
        processes[i].header.started_unix_ns += (uint64_t)(i * rows[_i].apart_seconds * 1e9);
        suspects[i] = leaks.suspects.items[0];
        suspects[i].process = i;
    }
    model.processes.items = processes, leaks.suspects.items = suspects;
    model.processes.count = leaks.suspects.count = 3;
    leaks.model = &model;
    assert_contains(describe_answer(&leaks), rows[_i].answer);
    ck_assert_int_eq(gate(&leaks, rows[_i].passed), 0);
    ck_assert_int_eq(gate(&leaks, rows[_i].failed), 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_shrinking_cache_hides_no_leak);
    tcase_add_loop_test(tests, a_late_or_rare_leak_passes_no_gate, 0, 4);
    tcase_add_test(tests, data_that_is_reloaded_passes);
    tcase_add_test(tests, the_account_ends_before_the_clean_up);
    tcase_add_loop_test(tests, rates_add_up_only_while_workers_overlap, 0, 3);
}
