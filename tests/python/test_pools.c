// The blocks of Python's pools are sampled, and each counts once. $PYTHON picks the interpreter.
#include "tests/support/profiling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PYTHON "${PYTHON:-/usr/bin/python3}"
#define LINES PYTHON " -S $SOURCE/tests/python/lines.py "
#define SAMPLED "HEAPSIEVE_INTERVAL=4K HEAPSIEVE_SEED=1"
#define COARSE "HEAPSIEVE_INTERVAL=16K HEAPSIEVE_SEED=1"
#define ROWS(table) (sizeof(table) / sizeof *(table))

enum { INTERVAL_BYTES = 4096, COARSE_INTERVAL_BYTES = 16 << 10, FREE_LIST_BYTES = 16 << 10 };

static char *ask(const char *expression) {
    return shell_ok(PYTHON " -S -c 'import sys; from sysconfig import get_config_var as v; "
                           "print(%s, end=\"\")'",
                    expression);
}

// A free-threaded build has no other allocator than its own.
static const char *allowed(const char *settings) {
    return strstr(settings, "=malloc") && *ask("sys.abiflags") == 't' ? "" : settings;
}

static const struct {
    const char *function;
    int blocks, bytes;
} calls[] = {
    {"small_objects", 1, 100},     {"zeroed_buffers", 1, 100},
    {"largest_pooled", 1, 512},    {"smallest_unpooled", 1, 513},
    {"in_place", 2, 204},          {"between_pools", 2, 400},
    {"out_of_the_pools", 2, 1000}, {"below_the_boundary", 2, 1000},
};

static char *libpython(void) {
    return ask("v(\"LIBDIR\") + \"/libpython\" + v(\"LDVERSION\") + \".so.1.0\"");
}

static json_t *embed(const char *settings, bool is_linked, int blocks) {
    const char *library = libpython();
    return profile_of(0,
                      formatted("%s HEAPSIEVE_DEPTH=8 PYTHONHOME=%s LD_PRELOAD=\"$LIBRARY %s\"",
                                settings, ask("sys.base_prefix"), is_linked ? library : ""),
                      formatted("$HOSTS/python_embedding %s %d", library, blocks));
}

static const struct {
    const char *name, *settings;
    bool is_linked;
} embeddings[] = {
    {"loaded later", "", false},
    {"linked", "", true},
    {"reset at each start", "PYTHONMALLOC=default", true},
    {"malloc", "PYTHONMALLOC=malloc", true},
    {"debug hooks", "PYTHONMALLOC=debug", true},
    {"with mappings", "HEAPSIEVE_MMAP=1", false},
};

START_TEST(each_call_counts_once) {
    const char *settings = allowed(embeddings[_i].settings);
    json_t *report = embed(formatted(EXACT " %s", settings), embeddings[_i].is_linked, 100);
    for (size_t i = 0; i < ROWS(calls); i++) {
        assert_sum(report, calls[i].function, "total.count", 200 * calls[i].blocks);
        assert_sum(report, calls[i].function, "live.count", 0);
        if (!strstr(settings, "debug"))
            assert_sum(report, calls[i].function, "total.bytes", 200 * calls[i].bytes);
    }
    assert_sum(report, "kept", "live.count", 100);
    assert_lacks(notices_of(report), "Python");
}
END_TEST

static const struct {
    const char *name, *settings;
    double interval;
} samplings[] = {
    {"fine", SAMPLED, INTERVAL_BYTES},
    {"coarse", COARSE, COARSE_INTERVAL_BYTES},
    {"reset at each start", COARSE " PYTHONMALLOC=default", COARSE_INTERVAL_BYTES},
};

START_TEST(the_fast_paths_count_each_call_once) {
    json_t *report = embed(samplings[_i].settings, false, 10000);
    for (size_t i = 0; i < ROWS(calls); i++) {
        double bytes = 20000.0 * calls[i].bytes;
        ck_assert_double_eq_tol(sum_under(report, calls[i].function, "total.bytes"), bytes,
                                5 * sqrt(bytes * samplings[_i].interval));
        assert_sum(report, calls[i].function, "live.count", 0);
    }
    assert_lacks(notices_of(report), "Python");
}
END_TEST

// Of the sites whose innermost Python frame is at that line of lines.py.
static double live_bytes_at(json_t *report, long line) {
    double bytes = 0;
    size_t i, j;
    json_t *site, *frame;
    json_array_foreach(value_at(report, "sites"), i, site) {
        json_array_foreach(value_at(site, "frames"), j, frame) {
            if (strcmp(string_at(frame, "language"), "python") != 0) continue;
            if (strstr(string_at(frame, "file"), "/lines.py") &&
                number_at(frame, "line") == (double)line)
                bytes += number_at(site, "live.bytes");
            break;
        }
    }
    return bytes;
}

static const struct {
    const char *name, *settings, *mode;
    double interval;
} runs[] = {
    {"exact", EXACT, "plain", 0},
    {"sampled", SAMPLED, "plain", INTERVAL_BYTES},
    {"coarse", COARSE, "plain", COARSE_INTERVAL_BYTES},
    {"malloc", SAMPLED " PYTHONMALLOC=malloc", "plain", INTERVAL_BYTES},
    {"after tracemalloc", SAMPLED, "stopped", INTERVAL_BYTES},
    {"in a thread", COARSE, "threaded", COARSE_INTERVAL_BYTES},
    {"in a child", SAMPLED, "forked", INTERVAL_BYTES},
    {"coarse in a child", COARSE, "forked", COARSE_INTERVAL_BYTES},
};

// An object from one of Python's free lists is no new block, but tracemalloc moves it to its new
// line.
START_TEST(each_line_agrees_with_tracemalloc) {
    json_t *truth = parse_json(shell_ok(LINES "truth")), *bytes;
    json_t *report =
        profile_of(0, formatted(SAMPLED " HEAPSIEVE_DEPTH=12 %s", allowed(runs[_i].settings)),
                   formatted(LINES "%s", runs[_i].mode));
    ck_assert_uint_eq(json_object_size(truth), 7);
    const char *line;
    json_object_foreach(truth, line, bytes) {
        double expected = json_number_value(bytes);
        double found = live_bytes_at(report, strtol(line, NULL, 10));
        double noise = 4 * sqrt(expected * runs[_i].interval);
        ck_assert_msg(fabs(found - expected) <= FREE_LIST_BYTES + noise,
                      "line %s has %.0f bytes, not %.0f", line, found, expected);
    }
}
END_TEST

START_TEST(tracemalloc_sees_what_it_would_alone) {
    json_t *alone = parse_json(shell_ok(LINES "truth")), *bytes;
    json_t *beside = parse_json(run_profiled(0, _i ? COARSE : SAMPLED, LINES "truth").out);
    ck_assert_uint_eq(json_object_size(alone), 7);
    const char *line;
    // Two bare runs of a free-threaded build differ by an object or two.
    json_object_foreach(alone, line, bytes)
        ck_assert_double_eq_tol(number_at(beside, line), json_number_value(bytes), 256);
}
END_TEST

#define HOLDS_40_MB                                                     \
    " -S -c 'import gc, os; x = [bytes(367) for _ in range(100_000)]; " \
    "gc.collect(); os._exit(0)'"

static const char *const holders[] = {PYTHON, PYTHON " -X dev", PYTHON " -X tracemalloc"};

START_TEST(pools_are_heap_and_not_mappings) {
    json_t *report = profile_of(0, "HEAPSIEVE_MMAP=1 HEAPSIEVE_SEED=1 HEAPSIEVE_INTERVAL=64K",
                                formatted("%s" HOLDS_40_MB, holders[_i]));
    ck_assert_double_eq_tol(sum_under(report, NULL, "live.bytes"), 46e6, 9e6);
    ck_assert_double_lt(sum_under(report, NULL, "mapped.bytes"), 2e6);
    assert_lacks(notices_of(report), "seen");
}
END_TEST

START_TEST(the_option_leaves_the_pools_alone) {
    json_t *report = profile_of(0, "HEAPSIEVE_PYTHON=0", PYTHON HOLDS_40_MB);
    ck_assert_double_lt(sum_under(report, NULL, "live.bytes"), 5e6);
    assert_contains(notices_of(report), "not seen");
}
END_TEST

static const char *const tracings[] = {"plain", "before", "during"};

START_TEST(an_attach_samples_the_pools_and_a_detach_restores_them) {
    double bytes = 5000 * strtod(shell_ok(PYTHON " $SOURCE/tests/python/attached.py $HEAPSIEVE %s",
                                          tracings[_i]),
                                 NULL);
    for (int i = 0; i < 2; i++) {
        json_t *report = report_of(i ? "second" : "first");
        // The rest is the list, and tracemalloc's records.
        ck_assert_double_ge(sum_under(report, NULL, "live.bytes"), bytes);
        ck_assert_double_le(sum_under(report, NULL, "live.bytes"), bytes * (_i ? 1.6 : 1.1));
    }
}
END_TEST

START_TEST(a_scan_loses_no_pooled_block_and_owns_up) {
    json_t *scan = parse_json(shell_ok(
        "$HEAPSIEVE run -o profiles/ -- " PYTHON " -c 'import ctypes, os, subprocess, sys; "
        "ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_ulong(-1), 0, 0, 0); "
        "x = [bytes(200) for _ in range(50_000)]; "
        "subprocess.run([sys.argv[1], \"scan\", str(os.getpid()), \"--format=json\"])' "
        "$HEAPSIEVE"));
    ck_assert_double_lt(number_at(scan, "lost.bytes"), 100000);
    ck_assert_double_lt(sum_under(scan, NULL, "lost.bytes"), 500000);
    bool has_gil = *shell_ok(PYTHON " -c 'import sys; print(sys.abiflags)'") != 't';
    assert_contains(all_notices_of(scan), has_gil ? "Python keeps its small objects in pools"
                                                  : "Free-threaded Python keeps its objects");
    assert_lacks(all_notices_of(scan), has_gil ? "mimalloc" : "PYTHONMALLOC");
}
END_TEST

static json_t *run_scenario(const char *settings, const char *scenario) {
    return profile_of(0, settings,
                      formatted(PYTHON " -S $SOURCE/tests/python/pools.py %s", scenario));
}

START_TEST(frees_are_seen_across_changes_of_the_interval) {
    json_t *report = run_scenario(COARSE, "intervals");
    ck_assert_double_eq_tol(sum_under(report, "kept", "live.bytes"), 25e6, 3e6);
    ck_assert_double_gt(sum_under(report, "freed", "total.bytes"), 20e6);
    ck_assert_double_lt(sum_under(report, "freed", "live.bytes"), FREE_LIST_BYTES);
}
END_TEST

// Python 3.9 gives no frames in a subinterpreter, so the whole heap is judged.
START_TEST(a_subinterpreters_pools_are_sampled) {
    json_t *report = run_scenario(samplings[_i].settings, "subinterpreters");
    ck_assert_double_gt(sum_under(report, NULL, "total.bytes"), 80e6);
    ck_assert_double_eq_tol(sum_under(report, NULL, "live.bytes"), 46e6, 8e6);
}
END_TEST

START_TEST(the_breakdown_gives_the_pools_to_the_allocator) {
    run_scenario(samplings[_i].settings, "breakdown");
    json_t *resident = value_at(parse_json(read_file("stats.json")), "processes.0.resident");
    ck_assert_double_eq_tol(number_at(resident, "live_bytes"), 43e6, 5e6);
    ck_assert_double_lt(number_at(resident, "remainder_bytes"), 6e6);
}
END_TEST

START_TEST(leaks_names_the_line_that_fills_the_pools) {
    run_scenario(COARSE, "leak");
    char *text = shell("$HEAPSIEVE leaks profiles").out;
    assert_contains(text, "1 site keeps growing");
    assert_contains(text, "growing  remember  pools.py:");
}
END_TEST

START_TEST(a_sampled_name_stays_in_the_type_cache_no_longer_than_others) {
    json_t *report = run_scenario(COARSE, "names");
    ck_assert_double_gt(sum_under(report, "look_up", "total.bytes"), 20e6);
    ck_assert_double_lt(sum_under(report, "look_up", "live.bytes"),
                        5e5); // 4,096 names of 54 bytes fit
}
END_TEST

START_TEST(pools_that_are_hooked_late_have_a_notice) {
    shell_ok("echo 'void Py_Initialize(void); "
             "__attribute__((constructor)) static void start(void) { Py_Initialize(); }' | "
             "cc -shared -fPIC -o early.so -x c - -x none %1$s -Wl,-rpath,$(dirname %1$s)",
             libpython());
    json_t *report = profile_of(
        0, formatted("PYTHONHOME=%s LD_PRELOAD=\"$LIBRARY ./early.so\"", ask("sys.base_prefix")),
        "/bin/true");
    assert_contains(notices_of(report), "before heapsieve found it");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, frees_are_seen_across_changes_of_the_interval);
    add_rows(tests, a_subinterpreters_pools_are_sampled, 2, samplings[_i].name);
    add_rows(tests, the_breakdown_gives_the_pools_to_the_allocator, 2, samplings[_i].name);
    tcase_add_test(tests, leaks_names_the_line_that_fills_the_pools);
    tcase_add_test(tests, a_sampled_name_stays_in_the_type_cache_no_longer_than_others);
    tcase_add_test(tests, pools_that_are_hooked_late_have_a_notice);
    add_rows(tests, each_call_counts_once, ROWS(embeddings), embeddings[_i].name);
    add_rows(tests, the_fast_paths_count_each_call_once, ROWS(samplings), samplings[_i].name);
    add_rows(tests, each_line_agrees_with_tracemalloc, ROWS(runs), runs[_i].name);
    add_rows(tests, tracemalloc_sees_what_it_would_alone, 2, samplings[_i].name);
    add_rows(tests, pools_are_heap_and_not_mappings, ROWS(holders), holders[_i] + strlen(PYTHON));
    tcase_add_test(tests, the_option_leaves_the_pools_alone);
    add_rows(tests, an_attach_samples_the_pools_and_a_detach_restores_them, ROWS(tracings),
             tracings[_i]);
    tcase_add_test(tests, a_scan_loses_no_pooled_block_and_owns_up);
}
