// Leaks that are easy to miss, healthy programs that are easy to accuse, and runs that cannot tell.
#include "report/base/memory.h"
#include "tests/support/profiling.h"

#define MIB 1048576.0

static json_t *answer_for(const char *shape) {
    return parse_json(read_file(formatted("%s.json", shape)));
}

static int status_for(const char *shape) {
    return (int)strtol(read_file(formatted("%s.status", shape)), NULL, 10);
}

static json_t *leaks_of(const char *arguments) {
    return parse_json(shell_ok("$HEAPSIEVE leaks --format json %s", arguments));
}

static int gate(const char *limit, const char *arguments) {
    return shell("$HEAPSIEVE leaks --fail-above %s %s", limit, arguments).status;
}

// The only suspect, which grows.
static json_t *leak_in(const char *shape, const char *kind, const char *function) {
    json_t *suspects = value_at(answer_for(shape), "suspects"),
           *suspect = json_array_get(suspects, 0);
    ck_assert_msg(json_array_size(suspects) == 1 && status_for(shape) == 1 &&
                      strcmp(string_at(suspect, "verdict"), "growing") == 0,
                  "%s:\n%s", shape, read_file(formatted("%s.txt", shape)));
    ck_assert_str_eq(string_at(suspect, "kind"), kind);
    if (function) ck_assert_str_eq(string_at(suspect, "frames.0.function"), function);
    ck_assert_int_eq(gate("1M", shape), 1);
    return suspect;
}

START_TEST(each_shape_of_leak_is_named_and_fails_the_gate) {
    shell_ok("$SOURCE/tests/leaks/shapes.sh buffers blocks early idle worker callers mapped "
             "mapped+mmap fragments quiet");
    leak_in("buffers", "heap", "grow_buffers");
    ck_assert_double_eq(number_at(leak_in("blocks", "heap", "lose"), "bytes"), 80 * MIB);
    ck_assert(json_is_true(value_at(leak_in("idle", "heap", "lose"), "under_load")));
    ck_assert_double_ne(number_at(leak_in("worker", "heap", "lose"), "pid"),
                        number_at(answer_for("worker"), "process.pid"));

    // Of about 800 samples, a share of 3/4 has a deviation of 1.5%.
    json_t *pooled = leak_in("callers", "heap", "lose");
    ck_assert(site_has(value_at(pooled, "callers.0"), "first_caller"));
    ck_assert(site_has(value_at(pooled, "callers.1"), "second_caller"));
    ck_assert_double_eq_tol(number_at(pooled, "callers.0.share"), 0.75, 0.15);
    assert_contains(read_file("callers.txt"), "% from second_caller");

    json_t *outside = leak_in("mapped", "outside", NULL);
    ck_assert_double_eq_tol(number_at(outside, "bytes"), 100 * MIB, 2 * MIB);
    ck_assert_double_gt(number_at(outside, "bytes_per_second"), 0);
    assert_contains(read_file("mapped.txt"), "--mmap 1");
    ck_assert_double_eq(number_at(leak_in("mapped+mmap", "mapping", "map"), "bytes"), 100 * MIB);
    shell_ok("echo 'leak:^map$' >known");
    ck_assert_int_eq(gate("1M/h", "--suppressions known mapped+mmap"), 0);

    // It maps memory only after its last call of malloc, so the resident size was not read.
    ck_assert_int_eq(status_for("quiet"), 2);
    ck_assert_str_eq(string_at(answer_for("quiet"), "suspects.0.kind"), "outside");
    ck_assert_int_eq(status_for("fragments"), 1);
    ck_assert_str_eq(string_at(answer_for("fragments"), "suspects.0.kind"), "allocator");

    // While it runs, it is like a program that has loaded its data.
    json_t *early = leaks_of("early");
    ck_assert_str_eq(string_at(early, "suspects.0.frames.0.function"), "lose");
    ck_assert_int_eq(gate("1M", "early"), 1);

    json_t *growth = value_at(answer_for("callers"), "growth.0");
    ck_assert_double_gt(number_at(growth, "suspect_bytes"), 10 * MIB);
    ck_assert_double_eq_tol(number_at(growth, "resident_bytes"),
                            number_at(growth, "suspect_bytes") + number_at(growth, "other_bytes") +
                                number_at(growth, "outside_live_bytes"),
                            3);
}
END_TEST

START_TEST(growth_that_no_site_explains_passes_no_gate) {
    static const char *const shapes[] = {"shared", "shared+mmap", "touched", "quiet",
                                         "masked+mmap"};
    shell_ok("$SOURCE/tests/leaks/shapes.sh shared shared+mmap touched quiet masked+mmap mute");
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        json_t *suspect = value_at(leaks_of(shapes[i]), "suspects.0");
        ck_assert_msg(gate("1M/h", shapes[i]) != 0, "%s passes", shapes[i]);
        ck_assert_str_eq(string_at(suspect, "kind"),
                         strstr(shapes[i], "+mmap") ? "mapping" : "outside");
        ck_assert_double_gt(number_at(suspect, "bytes"), 10 * MIB);
    }
    ck_assert_int_eq(gate("1M/h", "--focus main quiet"), 2);
    ck_assert_int_eq(status_for("mute"), 2);
    assert_contains(read_file("mute.txt"), "has no profile");
}
END_TEST

START_TEST(a_line_that_many_processes_left_unfreed_is_listed_once) {
    shell_ok("mkdir runs; for i in 1 2 3; do $HEAPSIEVE run --interval exact -o runs/ -- "
             "$HOSTS/leaks_unfreed; done");
    assert_contains(shell_ok("$HEAPSIEVE leaks runs --focus by_mistake"), "in 3 processes");
    ck_assert_str_eq(shell_ok("$HEAPSIEVE leaks runs --focus by_mistake | grep -c ^unfreed"),
                     "1\n");
}
END_TEST

START_TEST(a_cache_that_was_filled_at_start_up_is_healthy) {
    static const char *const shapes[] = {"cache", "handover"};
    shell_ok("$SOURCE/tests/leaks/shapes.sh cache handover");
    for (size_t i = 0; i < 2; i++) {
        char *text = read_file(formatted("%s.txt", shapes[i]));
        assert_contains(text, "No site keeps growing. This run could show");
        ck_assert_int_eq(status_for(shapes[i]), 0);
        ck_assert_double_gt(number_at(answer_for(shapes[i]), "least_leak_bytes"), 0);
        ck_assert_int_eq(gate("1M/h", shapes[i]), 0);
        ck_assert_int_eq(gate("1M/h", formatted("--focus handle %s", shapes[i])), 0);
        ck_assert_str_eq(string_at(leaks_of(shapes[i]), "suspects.0.verdict"), "never_freed");
    }
}
END_TEST

// Besides the leak, the line holds the ring and some Buffers that await collection.
START_TEST(recompiled_code_does_not_split_a_leak) {
    profile_of(0, "HEAPSIEVE_SEED=1", "node $SOURCE/tests/leaks/node_buffers.js");
    json_t *suspects = value_at(leaks_of("profiles"), "suspects");
    int growing = 0;
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        json_t *suspect = json_array_get(suspects, i);
        if (strcmp(string_at(suspect, "verdict"), "growing") != 0 ||
            number_at(suspect, "bytes") < 4 * MIB)
            continue;
        growing++;
        ck_assert(site_has(suspect, "BackingStore"));
        ck_assert_double_ge(number_at(suspect, "bytes_high"), 0.9 * 7000 * 20000);
    }
    ck_assert_msg(growing == 1, "%s", shell_ok("$HEAPSIEVE leaks profiles"));
}
END_TEST

static const char *const blind_programs[] = {"$BUILD/tests/hazards/own_malloc zeroed",
                                             "python3 -c 'x = [[] for _ in range(10**5)]'"};

START_TEST(a_blind_profile_passes_no_gate) {
    run_profiled(0, "env -u PYTHONMALLOC HEAPSIEVE_PYTHON=0", blind_programs[_i]);
    struct outcome outcome = shell("$HEAPSIEVE leaks profiles --fail-above 1G");
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, "did not see all allocations");
    ck_assert(json_is_true(value_at(leaks_of("profiles"), "blind")));
}
END_TEST

START_TEST(a_short_run_with_unseen_memory_passes_no_gate) {
    run_profiled(0, "PYTHONMALLOC=malloc",
                 "python3 -c 'import mmap, os; m = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE); "
                 "m[::4096] = bytes(16384); os._exit(0)'");
    ck_assert_int_eq(gate("30M", "profiles"), 2);
    struct outcome outcome = shell("$HEAPSIEVE leaks profiles --fail-above 100M");
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, "did not see most of the resident memory");
    ck_assert_str_eq(string_at(leaks_of("profiles"), "suspects.0.kind"), "outside");
}
END_TEST

// Only some of the runs sample the small block that is not suppressed.
START_TEST(a_limit_below_one_sample_has_one_answer) {
    shell_ok("echo leak:on_purpose >known");
    int listing_runs = 0;
    for (int seed = 1; seed <= 10; seed++) {
        profile_of(0, formatted("HEAPSIEVE_SEED=%d", seed), "$HOSTS/leaks_unfreed");
        listing_runs +=
            json_array_size(value_at(leaks_of("--suppressions known profiles"), "suspects")) > 0;
        struct outcome outcome =
            shell("$HEAPSIEVE leaks --suppressions known --fail-above 0 profiles");
        ck_assert_int_eq(outcome.status, 2);
        assert_contains(outcome.err, "--interval exact");
        ck_assert_int_eq(gate("0", "profiles"), 1);
    }
    ck_assert(listing_runs > 0 && listing_runs < 10);
    profile_of(0, EXACT, "$HOSTS/leaks_unfreed");
    ck_assert_int_eq(gate("0", "--suppressions known profiles"), 1);
    shell_ok("echo leak:by_mistake >>known");
    ck_assert_int_eq(gate("0", "--suppressions known profiles"), 0);
}
END_TEST

START_TEST(a_descendant_without_a_profile_passes_no_gate) {
    struct outcome outcome = shell(
        "coproc { LD_PRELOAD=$LIBRARY exec sh -c 'LD_PRELOAD= python3 -c \"x = "
        "bytearray(b\\\"x\\\") * "
        "9000000; print(flush=True); input()\"; :'; }; read -r <&${COPROC[0]}; "
        "$HEAPSIEVE leaks $! --fail-above 1G; status=$?; echo >&${COPROC[1]}; wait; exit $status");
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.out, "has no profile");
    assert_contains(outcome.err, "lacks a process");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_shape_of_leak_is_named_and_fails_the_gate);
    tcase_add_test(tests, growth_that_no_site_explains_passes_no_gate);
    tcase_add_test(tests, a_line_that_many_processes_left_unfreed_is_listed_once);
    tcase_add_test(tests, a_cache_that_was_filled_at_start_up_is_healthy);
    tcase_add_test(tests, recompiled_code_does_not_split_a_leak);
    tcase_add_loop_test(tests, a_blind_profile_passes_no_gate, 0, 2);
    tcase_add_test(tests, a_short_run_with_unseen_memory_passes_no_gate);
    tcase_add_test(tests, a_limit_below_one_sample_has_one_answer);
    tcase_add_test(tests, a_descendant_without_a_profile_passes_no_gate);
}
