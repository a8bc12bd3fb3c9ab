// The start and the end of a process and of its threads, and the state that the host owns.
#include "tests/hazards/hazard.h"

static void ended_by_exit(json_t *report) {
    ck_assert_str_eq(string_at(report, "process.ended"), "exit");
}

static void named_after_the_program(json_t *report) {
    assert_contains(string_at(report, "process.command.0"), "/lifecycle");
    ck_assert_str_eq(string_at(report, "process.command.1"), "plain");
}

static const struct hazard processes[] = {
    {"$HOSTS/lifecycle preinit", .marks = 1},
    {"$HOSTS/lifecycle late", .marks = 2},
    {"$HOSTS/lifecycle abrupt", .marks = 1, .check = ended_by_exit, .status = 3},
    {"$HOSTS/lifecycle close_all", .marks = 1},
    {"$HOSTS/lifecycle no_trace", .marks = 1},
    {"$HOSTS/lifecycle main_leaves", .marks = 1},
    {"$HOSTS/lifecycle keeps_errno", .marks = 1},
    {"$HOSTS/lifecycle float_state", .marks = 0},
    {"$HOSTS/lifecycle float_traps", .marks = 22},
    {"$HOSTS/lifecycle plain", .marks = 1, .preload = "$PLUGINS/allocating_dlsym.so"},
    {"/lib64/ld-linux-x86-64.so.2 $HOSTS/lifecycle plain", .marks = 1,
     .check = named_after_the_program},
};
HAZARD_TEST(a_process_is_unharmed, processes)

static const struct hazard threads[] = {
    {"$HOSTS/threading thousand", .marks = 1000},    {"$HOSTS/threading procession", .marks = 1},
    {"$HOSTS/threading smallest_stack", .marks = 1}, {"$HOSTS/threading destructors", .marks = 20},
    {"$HOSTS/threading many_keys", .marks = 50},     {"$HOSTS/threading raw_exit", .marks = 1},
    {"$HOSTS/threading own_stack", .marks = 2},      {"$HOSTS/threading cancelled", .marks = 10},
};
HAZARD_TEST(threads_are_unharmed, threads)

START_TEST(a_hundred_thousand_threads_in_turn_leave_memory_flat) {
    assert_sum(profile_of(0, EXACT, "$HOSTS/threading long_procession"), "passing", "total.count",
               100000);
}
END_TEST

START_TEST(every_thread_is_counted_when_the_first_32_keys_are_taken) {
    const char *command = "$HOSTS/threading many_keys";
    double truth = sum_under(profile_of(0, EXACT, command), NULL, "total.bytes");
    ck_assert_double_eq(
        number_at(profile_of(0, "HEAPSIEVE_INTERVAL=1G", command), "totals.allocated_bytes"),
        truth);
}
END_TEST

START_TEST(thread_local_storage_fits_two_cache_lines) {
    char *bytes = shell_ok("readelf -lW $LIBRARY | awk '$1 == \"TLS\" {print $6}'");
    ck_assert_int_gt(strtol(bytes, NULL, 16), 0);
    ck_assert_int_le(strtol(bytes, NULL, 16), 128);
}
END_TEST

void add_tests(TCase *tests) {
    add_hazard_test(tests, a_process_is_unharmed, processes);
    add_hazard_test(tests, threads_are_unharmed, threads);
    tcase_add_test(tests, a_hundred_thousand_threads_in_turn_leave_memory_flat);
    tcase_add_test(tests, every_thread_is_counted_when_the_first_32_keys_are_taken);
    tcase_add_test(tests, thread_local_storage_fits_two_cache_lines);
}
