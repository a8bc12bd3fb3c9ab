// Odd stacks, and libraries that come and go.
#include "tests/hazards/hazard.h"

static void assert_marks_under(json_t *report, const char *function, int marks) {
    double bytes = 0;
    size_t i;
    json_t *site;
    json_array_foreach(value_at(report, "sites"), i, site) {
        if (site_has(site, "marked") && site_has(site, function))
            bytes += number_at(site, "live.bytes");
    }
    ck_assert_msg(bytes == marks * MARK_BLOCK_BYTES, "%.0f bytes under %s", bytes, function);
}

static void reach_the_fiber(json_t *report) {
    assert_marks_under(report, "in_fiber", 20);
}

static void cross_the_signal(json_t *report) {
    assert_marks_under(report, "alternate", 5);
}

static void cross_the_compiled_frame(json_t *report) {
    assert_marks_under(report, "compiled", 1);
}

static void are_said_to_be_cut(json_t *report) {
    assert_contains(notices_of(report), "could not be unwound");
}

static const struct hazard stacks[] = {
    {"$HOSTS/stacks fibers", .marks = 20, .check = reach_the_fiber},
    {"$HOSTS/stacks alternate", .marks = 5, .check = cross_the_signal},
    {"$HOSTS/stacks compiled", .marks = 1, .check = cross_the_compiled_frame},
    {"$HOSTS/stacks junk", .marks = 20, .check = are_said_to_be_cut, .notice = "were cut"},
};
HAZARD_TEST(any_stack_can_be_walked, stacks)

static void tell_the_twins_apart(json_t *report) {
    assert_marks_under(report, "twin_left", 10);
    assert_marks_under(report, "twin_right", 10);
    assert_marks_under(report, "same_address", 20);
}

static const struct hazard libraries[] = {
    {"$HOSTS/loading same_address", .marks = 20, .check = tell_the_twins_apart},
    {"$HOSTS/loading racing", .marks = 200},
    {"$HOSTS/loading exceptions", .marks = 4},
    {"$HOSTS/loading registered", .marks = 1},
    {"$HOSTS/loading own_new", .marks = 2},
    {"$HOSTS/loading pending_error", .marks = 1},
    {"$HOSTS/loading run_path", .marks = 1},
};
HAZARD_TEST(libraries_may_come_and_go, libraries)

START_TEST(libunwind_can_walk_any_stack) {
    assert_hazard_with_libunwind(&stacks[_i]);
}
END_TEST

START_TEST(libunwind_lets_libraries_come_and_go) {
    assert_hazard_with_libunwind(&libraries[_i]);
}
END_TEST

static const char *const unwinders[] = {"cached", "libunwind"};

START_TEST(a_sample_takes_under_three_kilobytes_of_stack) {
    char *settings = formatted(EXACT " LD_BIND_NOW=1 HEAPSIEVE_UNWINDER=%s", unwinders[_i]);
    long bytes = atol(run_profiled(0, settings, "$HOSTS/stacks depth").out);
    ck_assert_int_gt(bytes, 0);
    ck_assert_int_lt(bytes, 3072);
}
END_TEST

void add_tests(TCase *tests) {
    add_hazard_test(tests, any_stack_can_be_walked, stacks);
    add_hazard_test(tests, libraries_may_come_and_go, libraries);
    add_rows(tests, libunwind_can_walk_any_stack, sizeof stacks / sizeof *stacks,
             without_directories(stacks[_i].command));
    add_rows(tests, libunwind_lets_libraries_come_and_go, sizeof libraries / sizeof *libraries,
             without_directories(libraries[_i].command));
    add_rows(tests, a_sample_takes_under_three_kilobytes_of_stack, 2, unwinders[_i]);
}
