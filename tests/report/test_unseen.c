// Resident memory that a profile did not see: when it is told of, and that no gate then passes.
#include "report/base/memory.h"
#include "tests/report/builder.h"
#include "tests/support/profiling.h"

#define NOTICE "Most resident memory was not seen"
#define MIB (1 << 20)

static void assert_unseen(const char *target) {
    json_t *report = report_of(target);
    assert_contains(notices_of(report), NOTICE);
    // The profiler's own tables count as resident, although they may not be.
    ck_assert_double_gt(number_at(report, "process.unseen_resident_bytes"), 85 * MIB);
    ck_assert_double_lt(number_at(report, "process.unseen_resident_bytes"), 100 * MIB);
    struct outcome outcome = shell("$HEAPSIEVE report %s --fail-above 1G", target);
    assert_contains(outcome.err, "did not see most of the resident memory");
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_int_eq(shell("$HEAPSIEVE diff %s %s --fail-above 1G", target, target).status, 2);
}

static void assert_seen(const char *target) {
    assert_lacks(shell_ok("$HEAPSIEVE report %s --fail-above 1G", target), "not seen");
}

static const struct {
    const char *settings;
    const char *words;
} unseen[] = {{"", "heap map"},
              {"", "heap map unmap"},
              {"", "heap static"},
              {"HEAPSIEVE_MMAP=1", "heap static"}};

START_TEST(memory_from_elsewhere_is_told_of) {
    profile_of(0, unseen[_i].settings, formatted("$HOSTS/residing %s", unseen[_i].words));
    assert_unseen("profiles");
    ck_assert_int_eq(shell("$HEAPSIEVE report profiles --fail-above 1M").status, 1);
}

static const struct {
    const char *settings;
    const char *words;
} seen[] = {
    {"", "heap"},   {"", "freed"},           {"", "tiny"},      {EXACT, "freed"},
    {"", "arenas"}, {"", "freed fork heap"}, {"", "heap file"}, {"HEAPSIEVE_MMAP=1", "heap map"}};

START_TEST(what_the_heap_explains_is_not) {
    profile_of(0, seen[_i].settings, formatted("$HOSTS/residing %s", seen[_i].words));
    assert_seen("profiles");
}

START_TEST(a_gate_on_the_heap_tells_of_recorded_mappings) {
    profile_of(0, "HEAPSIEVE_MMAP=1", "$HOSTS/residing heap map unmap");
    struct outcome outcome = shell("$HEAPSIEVE report profiles --fail-above 10M");
    assert_contains(outcome.err, "add a gate with --view mapped_peak");
    ck_assert_int_eq(outcome.status, 0);
}

START_TEST(nor_is_what_another_allocator_holds) {
    profile_of(_i, "", "$HOSTS/residing arenas freed");
    assert_seen("profiles");
}

// Runs the script while the host waits.
static char *while_running(const char *words, const char *script) {
    return shell_ok("set -e; coproc { exec env LD_PRELOAD=$LIBRARY HEAPSIEVE_OUTPUT=live.heap "
                    "$HOSTS/residing %s wait; }; read -ru ${COPROC[0]}; pid=$COPROC_PID; %s; exit",
                    words, script);
}

// The process has not allocated since, so the library has not looked.
START_TEST(a_running_process_is_measured_now) {
    char *out =
        while_running("heap map", "for target in $pid live.heap; do $HEAPSIEVE report $target; "
                                  "done | grep -c '" NOTICE "'; $HEAPSIEVE snapshot $pid -o saved");
    ck_assert_str_eq(out, "2\n");
    assert_unseen("saved");
    while_running("arenas", "$HEAPSIEVE report $pid --fail-above 1G");
}

START_TEST(an_older_profile_is_judged_by_its_readings) {
    struct hs_header *profile = new_profile("app", "");
    add_site(profile, 0, 4 * MIB);
    profile->resident_bytes = 60 * MIB;
    profile->resident_file_bytes = 50 * MIB;
    save_profile(profile, "small");
    assert_seen("small");
    struct hs_timeline *timeline = add_record(profile, HS_KIND_TIMELINE, sizeof *timeline);
    timeline->points[timeline->count++] = (struct hs_point){.ns = 1, .resident_bytes = 150 * MIB};
    save_profile(profile, "large");
    assert_unseen("large");
}

START_TEST(the_largest_process_is_the_one_with_most_memory) {
    struct outcome outcome =
        shell("cp $HOSTS/residing compiler; cp compiler assembler; $HEAPSIEVE run -o p/ "
              "--interval exact -- sh -c './compiler heap map; ./assembler heap heap'");
    assert_contains(outcome.err, "of the largest process, compiler (");
    assert_contains(outcome.err, "compiler: " NOTICE);
    json_t *report = report_of("p");
    ck_assert_str_eq(string_at(report, "processes.0.command.0"), "./compiler");
    ck_assert_double_eq(number_at(report, "totals.largest_peak_bytes"), 8 * MIB);
    assert_contains(shell_ok("$HEAPSIEVE stats p"), "compiler heap map (pid");
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, memory_from_elsewhere_is_told_of, 0, COUNT_OF(unseen));
    tcase_add_loop_test(tests, what_the_heap_explains_is_not, 0, COUNT_OF(seen));
    tcase_add_loop_test(tests, nor_is_what_another_allocator_holds, 1, ALLOCATORS);
    tcase_add_test(tests, a_gate_on_the_heap_tells_of_recorded_mappings);
    tcase_add_test(tests, a_running_process_is_measured_now);
    tcase_add_test(tests, an_older_profile_is_judged_by_its_readings);
    tcase_add_test(tests, the_largest_process_is_the_one_with_most_memory);
}
