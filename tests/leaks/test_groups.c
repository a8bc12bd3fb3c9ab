// Workers that run the same code are one suspect, and are still judged and gated one by one.
#include "report/base/clock.h"
#include "tests/leaks/simulation.h"

#include "report/leaks/groups.h"

enum { SECONDS = 100, BLOCKS_A_SECOND = 10, BLOCK_BYTES = 1000, RATE = 10000 };

// Leaves the profile of a worker that leaked on one line, at a multiple of RATE, and was killed.
static void add_worker(uint32_t pid, uint64_t start_seconds, uintptr_t line, size_t multiple) {
    simulation_start(pid, 1);
    struct hs_header *header = recorder.store.header;
    header->pid = pid;
    header->started_unix_ns = header->started_monotonic_ns = (1 + start_seconds) * SECOND_NS;
    header->notices |= HS_NOTICE_STOPPED;
    for (int i = 0; i < SECONDS * BLOCKS_A_SECOND; i++) {
        now_ns += SECOND_NS / BLOCKS_A_SECOND;
        allocate_at(line, 0, multiple * BLOCK_BYTES);
    }
    ck_assert_uint_eq(judge(0).suspects.count, 1);
    shell_ok("mkdir -p d; mv run.heap d/%u.heap", pid);
}

static json_t *leaks_in_json(void) {
    return parse_json(shell_ok("$HEAPSIEVE leaks d --format json"));
}

START_TEST(workers_that_leak_on_one_line_are_one_suspect) {
    add_worker(11, 0, 1, 1);
    add_worker(12, 0, 1, 2);
    add_worker(13, 0, 1, 1);
    add_worker(14, 0, 2, 3);
    json_t *answer = leaks_in_json();
    ck_assert_uint_eq(json_array_size(value_at(answer, "suspects")), 4);
    ck_assert_uint_eq(json_array_size(value_at(answer, "groups")), 2);
    ck_assert_double_eq(number_at(answer, "groups.0.processes"), 3);
    ck_assert_double_eq(number_at(answer, "groups.0.ended_processes"), 3);
    ck_assert_double_eq_tol(number_at(answer, "groups.0.bytes"), 4 * RATE * SECONDS, 2);
    ck_assert_double_eq_tol(number_at(answer, "groups.0.bytes_per_second") / RATE, 4, 0.1);
    int first = (int)number_at(answer, "groups.0.suspects.0");
    ck_assert_double_eq(number_at(answer, formatted("suspects.%d.pid", first)), 12);
    ck_assert_double_eq(number_at(answer, "groups.1.processes"), 1);

    char *text = shell_ok("$HEAPSIEVE leaks d | tr -s ' \\n' ' '");
    assert_contains(text, "held 3.81 MiB in 3 processes (all ended), most in pid 12");
    assert_contains(text, "pid 14 (ended)");
    assert_contains(text, "sampling started. The like holds for 3 more processes.");
    ck_assert_str_eq(shell_ok("$HEAPSIEVE leaks d | grep -c ^growing"), "2\n");
    assert_contains(shell_ok("$HEAPSIEVE report d --format html"), "in 3 processes (all ended)");
    ck_assert_int_eq(shell("$HEAPSIEVE leaks d --fail-above 6M").status, 1); // of 6.7 MiB in all
}

START_TEST(the_rates_of_workers_that_follow_one_another_do_not_add_up) {
    for (uint32_t i = 0; i < 4; i++) add_worker(11 + i, (uint64_t)(i / 2) * SECONDS, 1, 1);
    json_t *answer = leaks_in_json();
    ck_assert_double_eq(number_at(answer, "groups.0.processes"), 4);
    ck_assert_double_eq_tol(number_at(answer, "groups.0.bytes_per_second") / RATE, 2, 0.05);
}

START_TEST(an_unsure_worker_is_counted_beside_the_growing_ones) {
    add_worker(11, 0, 1, 2);
    add_worker(12, 0, 1, 1);
    struct targets targets = {0};
    struct model model;
    ck_assert(targets_add(&targets, "d") &&
              model_load_detailed(&model, &targets, (directory_list){0}));
    struct leaks leaks = leaks_find(&model, &(struct leak_options){0});
    ck_assert_uint_eq(suspect_line(&leaks, 1), 1);
    leaks.suspects.items[1].growth.verdict = VERDICT_UNSURE;
    suspect_groups groups = group_suspects(&leaks);
    ck_assert_uint_eq(groups.count, 1);
    ck_assert_uint_eq(groups.items->unsure.count, 1);
    ck_assert_double_eq(groups.items->sum.most_bytes, leaks.suspects.items->most_bytes);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, workers_that_leak_on_one_line_are_one_suspect);
    tcase_add_test(tests, the_rates_of_workers_that_follow_one_another_do_not_add_up);
    tcase_add_test(tests, an_unsure_worker_is_counted_beside_the_growing_ones);
}
