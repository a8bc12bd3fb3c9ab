// Real process trees under `heapsieve run`, and how the text report shows them.
#include "tests/support/profiling.h"

#include <string.h>

enum { JOBS = 200, JOB_BYTES = 4000000, SCREEN_LINES = 24 };

static void write_makefile(void) {
    shell_ok(
        "printf 'all: %%s\\nj%%%%:\\n\\t@$(HOSTS)/report_names\\n' \"$(echo j{1..%d})\" >Makefile",
        JOBS);
}

START_TEST(hundreds_of_jobs_leave_one_directory_and_fill_one_screen) {
    write_makefile();
    shell_ok("MAKEFLAGS= $HEAPSIEVE run --interval exact -- make -j4");
    ck_assert_str_eq(shell_ok("ls -F | tr -d 0-9 | grep -v Makefile"), "heapsieve.make./\n");
    json_t *report = report_of("heapsieve.make.*");
    ck_assert_uint_eq(json_array_size(value_at(report, "processes")), JOBS + 1);
    ck_assert_double_eq(sum_under(report, "app::outer", "live.bytes"), (double)JOBS * JOB_BYTES);

    forget_disk_waits("heapsieve.make.*");
    char *text = shell_ok("$HEAPSIEVE report heapsieve.make.*");
    ck_assert_int_le(count_lines(text), SCREEN_LINES);
    assert_contains(text, "make -j4 (201 processes)");
    assert_contains(text, "197 more: 196 report_names, 1 make");
    assert_contains(text, "sum of the processes' own peaks");
    // The headline is one job's peak, and the jobs' sites are as many as one job's.
    shell_ok("$HEAPSIEVE run --interval exact -o one $HOSTS/report_names");
    assert_contains(text, shell_ok("$HEAPSIEVE report one | grep -o '^  peak .*iB' | tr -d '\\n'"));
    const char *count = "$HEAPSIEVE report --view total --format folded %s | grep -c app::outer";
    ck_assert_str_eq(shell_ok(count, "heapsieve.make.*"), shell_ok(count, "one"));
}
END_TEST

// The parent holds 50 MiB. Three workers each take one task, of 10, 20 or 30 MiB.
static char *run_pool(const char *flags) {
    shell_ok("PATH=/usr/bin:$PATH PYTHONMALLOC=malloc $HEAPSIEVE run --interval exact --depth 1 %s "
             "python3 - <<E\n"
             "import multiprocessing\n"
             "fork = multiprocessing.get_context('fork')\n"
             "held, all_busy = bytearray(50 << 20), fork.Barrier(3)\n"
             "def work(n): all_busy.wait(); bytearray(n << 20)\n"
             "pool = fork.Pool(3); pool.map(work, [10, 20, 30], 1); pool.close(); pool.join()\n"
             "E",
             flags);
    return shell_ok("ls -F | tr -d 0-9");
}

static void assert_mebibytes(json_t *report, const char *path, double least, double most) {
    ck_assert_double_ge(number_at(report, path), least * (1 << 20));
    ck_assert_double_lt(number_at(report, path), most * (1 << 20));
}

START_TEST(a_pool_is_ranked_and_what_it_inherited_is_counted_once) {
    ck_assert_str_eq(run_pool(""), "heapsieve.python./\n");
    json_t *report = report_of("heapsieve.*");
    ck_assert_uint_eq(json_array_size(value_at(report, "processes")), 4);
    assert_mebibytes(report, "totals.largest_peak_bytes", 50, 60);
    for (int i = 1; i <= 3; i++) {
        assert_mebibytes(report, formatted("processes.%d.totals.peak_bytes", i), 40 - 10 * i,
                         41 - 10 * i);
        assert_mebibytes(report, formatted("processes.%d.inherited_bytes", i), 50, 60);
    }
    ck_assert_str_eq(
        shell_ok("$HEAPSIEVE report heapsieve.* | grep -c 'python3.*, inherited 5.* MiB'"), "3\n");
}
END_TEST

START_TEST(without_children_a_pool_leaves_one_file) {
    ck_assert_str_eq(run_pool("--children 0"), "heapsieve.python..heap\n");
    assert_mebibytes(report_of("heapsieve.*"), "totals.peak_bytes", 50, 60);
}
END_TEST

START_TEST(exec_makes_no_new_process) {
    struct outcome outcome = shell("$HEAPSIEVE run sh -c 'exec true'");
    assert_contains(outcome.err, "(1 process, 2 profiles)");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, hundreds_of_jobs_leave_one_directory_and_fill_one_screen);
    tcase_add_test(tests, a_pool_is_ranked_and_what_it_inherited_is_counted_once);
    tcase_add_test(tests, without_children_a_pool_leaves_one_file);
    tcase_add_test(tests, exec_makes_no_new_process);
}
