// Real programs behave the same under the library, and their profiles say what they did.
#include "tests/support/support.h"

#include <string.h>

struct program {
    const char *name;
    const char *script; // for bash; `profiled` goes before the command under test
    const char *prints; // part of the right output, so that two failures cannot agree
    int status;
    const char *functions[4]; // Debian strips these programs, so all are exported names
};

static const struct program programs[] = {
    {"sqlite3",
     "sed s/300000/20000/ \"$SOURCE/scripts/workloads/orders.sql\" | profiled sqlite3 :memory:",
     "20000|",
     0,
     {"sqlite3_step", "sqlite3VdbeExec", "sqlite3BtreeInsert"}},
    {"lua5.4",
     "profiled lua5.4 \"$SOURCE/scripts/workloads/trees.lua\" 10",
     "147445",
     0,
     {"lua_pcallk"}},
    {"lua5.4",
     "profiled lua5.4 -e 'print(#string.rep(\"x\", 1 << 26)); error(\"on purpose\")'",
     "67108864",
     1,
     {"lua_pcallk", "luaL_pushresult"}},
    // What PATH finds may be a version manager's shell script.
    {"python3",
     "PYTHONMALLOC=malloc profiled /usr/bin/python3 -S \"$SOURCE/scripts/workloads/records.py\" "
     "1 20000",
     "248859",
     0,
     {"Py_RunMain", "_PyEval_EvalFrameDefault", "PyEval_EvalCode"}},
    {"cc1plus",
     "echo 'template <class T> T twice(T x) { return x + x; } int f(int x) { return twice(x); }' "
     ">twice.cpp && profiled g++ -c twice.cpp && nm -C twice.o && cksum twice.o",
     "int twice<int>(int)",
     0,
     {"toplev::main", "c_common_init", "xmalloc"}},
    {"redis-server",
     "source \"$SOURCE/tests/programs/redis.sh\"",
     "item:19999",
     0,
     {"aeMain", "processCommand", "setGenericCommand"}},
};

enum { PROGRAMS = sizeof programs / sizeof *programs };

static struct outcome run_with(const struct program *program, const char *variables) {
    return shell("profiled() { env %s \"$@\"; }; %s", variables, program->script);
}

// A stack begins in the C library's start of a process or a thread, or in the dynamic loader.
static bool is_whole(json_t *site) {
    size_t depth = json_array_size(value_at(site, "frames"));
    if (!depth) return false;
    const char *outermost =
        json_string_value(value_at(site, formatted("frames.%zu.module", depth - 1)));
    return site_has(site, "__libc_start_main") || site_has(site, "start_thread") ||
           (outermost && strstr(outermost, "/ld-linux"));
}

static void assert_stacks_are_whole(const struct program *program, json_t *report) {
    json_t *sites = value_at(report, "sites");
    for (size_t i = 0; i < json_array_size(sites); i++) {
        json_t *site = json_array_get(sites, i);
        if (!is_whole(site))
            ck_abort_msg("%s has a broken stack: %.3000s", program->name,
                         json_dumps(value_at(site, "frames"), 0));
    }
}

// Returns the report, once sure that the program did what it does alone.
static json_t *profile_unharmed(const struct program *program, const char *variables) {
    struct outcome bare = run_with(program, "");
    ck_assert_msg(bare.status == program->status, "%s alone has status %d: %s", program->name,
                  bare.status, bare.err);
    assert_contains(bare.out, program->prints);

    shell_ok("rm -f ./* && mkdir profiles");
    struct outcome profiled = run_with(
        program, formatted("LD_PRELOAD=\"$LIBRARY\" HEAPSIEVE_OUTPUT=profiles %s", variables));
    ck_assert_str_eq(profiled.err, bare.err);
    ck_assert_str_eq(profiled.out, bare.out);
    ck_assert_int_eq(profiled.status, bare.status);

    json_t *report = report_of("profiles");
    ck_assert_double_eq(number_at(report, "totals.dropped_samples"), 0);
    assert_stacks_are_whole(program, report);
    return report;
}

static void assert_allocates_under(json_t *report, const char *function) {
    ck_assert_msg(sum_under(report, function, "total.bytes") > 0, "no site is under %s", function);
}

// Sampling may miss a minor function, but not the first, which holds most of the bytes.
START_TEST(default_mode_finds_the_main_function) {
    const struct program *program = &programs[_i];
    assert_allocates_under(profile_unharmed(program, ""), program->functions[0]);
}
END_TEST

START_TEST(exact_mode_finds_every_function_and_byte) {
    const struct program *program = &programs[_i];
    json_t *report = profile_unharmed(program, "HEAPSIEVE_INTERVAL=exact");
    for (const char *const *function = program->functions; *function; function++)
        assert_allocates_under(report, *function);
    ck_assert_double_eq(sum_under(report, NULL, "total.bytes"),
                        number_at(report, "totals.allocated_bytes"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, default_mode_finds_the_main_function, 0, PROGRAMS);
    tcase_add_loop_test(tests, exact_mode_finds_every_function_and_byte, 0, PROGRAMS);
}
