// The allocator behind the library, preloaded or linked, and jemalloc's own functions.
#include "tests/hazards/hazard.h"

#define VARIANT "$BUILD/libheapsieve-jemalloc.so"
enum { JEMALLOC = 1 };

static void count_each_array_once(json_t *report) {
    assert_sum(report, "by_array_new", "total.count", MARK_BLOCKS);
    assert_sum(report, "by_array_new", "live.count", 1);
}

static const struct hazard hazards[] = {
    {"$HOSTS/allocating identity", .marks = 1},
    {"$HOSTS/allocating handed_over", .marks = 1},
    {"$HOSTS/replacing own_new", .marks = 1},
    {"$HOSTS/replacing address_taken", .marks = 1},
};
HAZARD_TEST(the_hosts_allocator_stays_its_own, hazards)

START_TEST(new_of_an_array_may_lead_to_the_programs_own_new) {
    const struct hazard hazard = {"$HOSTS/replacing array_new", .marks = 0};
    count_each_array_once(assert_unharmed(&hazard, allocators[_i], EXACT));
}
END_TEST

START_TEST(a_linked_allocator_is_like_a_preloaded_one) {
    const struct {
        const char *host, *mode;
        int marks;
    } runs[] = {{"allocating", "identity", 1},
                {"forking", "without_handlers", 2},
                {"loading", "exceptions", 4}};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        char *command = formatted("$BUILD/tests/hazards/%s-with-%s %s", runs[i].host,
                                  allocators[_i], runs[i].mode);
        assert_hazard(&(struct hazard){command, .marks = runs[i].marks}, "");
    }
}
END_TEST

static json_t *variant_profile(int allocator, const char *settings, const char *command) {
    return profile_of(
        0, formatted("LD_PRELOAD=\"" VARIANT " %s\" %s", allocators[allocator], settings), command);
}

// Without jemalloc the host still finds the functions, which must then work.
START_TEST(the_variant_counts_each_of_jemallocs_functions) {
    json_t *report = variant_profile(_i, EXACT, "$HOSTS/own_api extended");
    assert_sum(report, "by_mallocx", "total.bytes", 1000000);
    assert_sum(report, "by_mallocx", "live.bytes", 250000);
    assert_sum(report, "by_rallocx", "total.bytes", 5005);
    assert_sum(report, "by_rallocx", "live.bytes", 5000);
    assert_sum(report, "by_xallocx", "total.bytes", 197);
    assert_sum(report, "by_xallocx", "live.bytes", 100);
    assert_lacks(json_dumps(value_at(report, "sites"), 0), "libheapsieve");
    assert_lacks(notices_of(report), "jemalloc");

    double truth = sum_under(report, NULL, "total.bytes");
    report = variant_profile(_i, SAMPLED, "$HOSTS/own_api extended");
    ck_assert_double_eq(number_at(report, "totals.allocated_bytes"), truth);
    assert_near(sum_under(report, "by_mallocx", "live.bytes"), 250000,
                variance_of_blocks(250, 1000, SAMPLED_INTERVAL));
}
END_TEST

START_TEST(dlsym_finds_mallocx_only_if_jemalloc_is_there) {
    char *bare = shell_ok("LD_PRELOAD=%s $HOSTS/allocating identity", allocators[_i]);
    ck_assert_str_eq(
        shell_ok("LD_PRELOAD=\"" VARIANT " %s\" $HOSTS/allocating identity", allocators[_i]), bare);
    assert_contains(bare, _i == JEMALLOC ? "\n1 1\n" : "\n0 ");
}
END_TEST

START_TEST(only_the_variant_exports_jemallocs_functions) {
    ck_assert_str_eq(shell_ok("comm -3 <(nm -Dj --defined-only " VARIANT " | sort) "
                              "<(nm -Dj --defined-only $LIBRARY | sort) | xargs"),
                     "dallocx mallocx rallocx sdallocx xallocx\n");
}
END_TEST

START_TEST(an_allocator_whose_malloc_calls_realloc_does_not_go_round_in_circles) {
    const struct hazard hazard = {"$HOSTS/known peak", .preload = "$PLUGINS/circular_allocator.so"};
    double bytes = number_at(profile_of(0, EXACT, hazard.command), "totals.allocated_bytes");
    json_t *report = assert_unharmed(&hazard, "", "HEAPSIEVE_INTERVAL=1M");
    // Each block passes our hooks twice, and would do so on every round.
    ck_assert_double_le(number_at(report, "totals.allocated_bytes"), 2 * bytes);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_allocator_whose_malloc_calls_realloc_does_not_go_round_in_circles);
    add_hazard_test(tests, the_hosts_allocator_stays_its_own, hazards);
    add_allocator_rows(tests, new_of_an_array_may_lead_to_the_programs_own_new);
    for (int i = 1; i < ALLOCATORS; i++)
        add_row(tests, a_linked_allocator_is_like_a_preloaded_one, i, allocator_names[i]);
    add_allocator_rows(tests, the_variant_counts_each_of_jemallocs_functions);
    add_allocator_rows(tests, dlsym_finds_mallocx_only_if_jemalloc_is_there);
    tcase_add_test(tests, only_the_variant_exports_jemallocs_functions);
}
