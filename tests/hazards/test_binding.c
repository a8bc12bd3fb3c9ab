// Each call reaches the definition that it would reach without the library, and is counted once.
#include "sampler/format/layout.h"
#include "tests/hazards/hazard.h"

#include <signal.h>
#include <stdio.h>

#define HOST "$HOSTS/binding "
#define COPYING "$PLUGINS/copying_allocator.so"

static const char *const samplings[] = {"", EXACT};

static char *first_line_of(const char *command) {
    return strtok(shell_ok("%s", command), "\n");
}

static char *debug_library(void) {
    return first_line_of(HOST "print_debug_library");
}

static char *behind(const char *libraries, const char *settings) {
    return formatted("LD_PRELOAD=\"$LIBRARY %s\" %s", libraries, settings);
}

START_TEST(malloc_check_aborts_at_an_overrun) {
    struct outcome outcome =
        run_profiled(0, behind(debug_library(), samplings[_i]), "MALLOC_CHECK_=3 " HOST "overrun");
    ck_assert_int_eq(outcome.status, 128 + SIGABRT);
    assert_contains(outcome.err, "free(): invalid pointer");
}
END_TEST

START_TEST(mcheck_sees_an_overrun) {
    ck_assert_str_eq(run_profiled(0, behind(debug_library(), samplings[_i]), HOST "checked").out,
                     "tail\ndone\n");
}
END_TEST

// What happened and to how many bytes, without the addresses.
static char *events_in(const char *trace) {
    return shell_ok("awk '/^@/ {print $3, $5}' %s", trace);
}

START_TEST(mtrace_logs_every_function) {
    shell_ok("MALLOC_TRACE=bare LD_PRELOAD=%s " HOST "traced", debug_library());
    json_t *report = profile_of(0, behind(debug_library(), samplings[_i]),
                                "MALLOC_TRACE=profiled " HOST "traced");
    ck_assert_int_eq(count_lines(events_in("bare")), 20);
    ck_assert_str_eq(events_in("profiled"), events_in("bare"));
    if (_i) assert_marks(report, 1, true);
    assert_only_notice(report, NULL);
}
END_TEST

START_TEST(the_first_allocator_wins_whether_it_has_versions_or_not) {
    char *order = formatted(_i ? "%s libjemalloc.so.2" : "libjemalloc.so.2 %s", debug_library());
    const char *command = "MALLOC_CHECK_=3 " HOST "overrun";
    int status = _i ? 128 + SIGABRT : 0;
    ck_assert_int_eq(shell("LD_PRELOAD='%s' %s", order, command).status, status);
    ck_assert_int_eq(run_profiled(0, behind(order, ""), command).status, status);
}
END_TEST

START_TEST(the_checking_allocators_mappings_are_not_the_programs) {
    json_t *report = profile_of(0, behind(debug_library(), EXACT),
                                "HEAPSIEVE_MMAP=1 MALLOC_CHECK_=3 " HOST "large");
    assert_sum(report, "large", "live.bytes", 8 << 20);
    ck_assert_double_eq(number_at(report, "totals.mapped.bytes"), 0);
}
END_TEST

START_TEST(the_checking_allocator_is_noticed_ahead_of_us) {
    char *library = debug_library();
    json_t *report = profile_of(0, formatted("LD_PRELOAD=\"%s $LIBRARY\"", library), HOST "large");
    assert_contains(notices_of(report), formatted("%s provides malloc ahead", library));
}
END_TEST

START_TEST(hidden_and_foreign_versions_and_ifuncs_bind_as_they_do_alone) {
    const char *command =
                   _i ? "$BUILD/tests/hazards/binding-with-versioned versions" : HOST "versions",
               *library = _i ? "" : "$PLUGINS/versioned.so",
               *results = _i ? "41 42 43\ndone\n" : "41 0 43\ndone\n";
    ck_assert_str_eq(shell_ok("LD_PRELOAD=%s %s", library, command), results);
    ck_assert_str_eq(run_profiled(0, behind(library, ""), command).out, results);
}
END_TEST

// Versions that lie at one address are one function.
START_TEST(no_hook_stands_for_two_functions) {
    shell_ok("nm -D --defined-only %s | awk '{sub(/@.*/, \"\", $3); print $3, $1}' | sort -u | "
             "cut -d' ' -f1 | uniq -d > several",
             first_line_of(HOST "print_libc"));
    assert_contains(read_file("several"), "quick_exit\n");
    ck_assert_str_eq(shell("nm -Dj --defined-only $LIBRARY | grep -xFf several").out, "");
}
END_TEST

START_TEST(each_version_of_quick_exit_stays_itself) {
    struct outcome outcome =
        run_profiled(0, "", _i ? HOST "quick_exit_new" : HOST "quick_exit_old");
    ck_assert_int_eq(outcome.status, 7);
    ck_assert_str_eq(outcome.out, _i ? "" : "destroyed\n");
    assert_contains(shell_ok("$HEAPSIEVE report profiles"), "exited with 7");
}
END_TEST

START_TEST(copies_of_strings_count_once) {
    const char *allocator = _i < ALLOCATORS ? allocators[_i] : COPYING;
    json_t *report = profile_of(0, behind(allocator, EXACT), HOST "copies");
    assert_sum(report, "copies", "total.bytes", 100 * (10 + 5 + 20));
    assert_sum(report, "copies", "live.bytes", 100 * 10);
    json_t *sampled = profile_of(0, behind(allocator, SAMPLED), HOST "copies");
    ck_assert_double_eq(number_at(sampled, "totals.allocated_bytes"),
                        sum_under(report, NULL, "total.bytes"));
}
END_TEST

START_TEST(an_allocators_strdup_may_allow_null) {
    ck_assert_str_eq(run_profiled(0, behind(COPYING, ""), HOST "copy_of_null").out, "done\n");
}
END_TEST

// jemalloc has none of these names, and could not free what glibc's give.
START_TEST(libcs_other_names_for_the_allocator_count_once) {
    const char *const having[] = {"", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"};
    json_t *report = profile_of(0, behind(having[_i], EXACT), HOST "aliases");
    assert_sum(report, "aliases", "total.bytes", 511);
    assert_sum(report, "aliases", "live.bytes", 256);
    json_t *sampled = profile_of(0, behind(having[_i], SAMPLED), HOST "aliases");
    ck_assert_double_eq(number_at(sampled, "totals.allocated_bytes"),
                        sum_under(report, NULL, "total.bytes"));
}
END_TEST

START_TEST(an_allocators_function_that_libc_lacks_is_noticed) {
    assert_contains(
        notices_of(profile_of(0, behind("libmimalloc.so.2", EXACT), "$HOSTS/borrowing")),
        "calls its allocator by a name");
    assert_only_notice(profile_of(0, behind("libtcmalloc_minimal.so.4", EXACT), "$HOSTS/borrowing"),
                       NULL);
}
END_TEST

START_TEST(a_variable_that_began_as_malloc_is_judged_by_what_it_holds) {
    assert_only_notice(profile_of(0, EXACT, HOST "set_allocator"), NULL);
    assert_contains(notices_of(profile_of(0, EXACT, HOST "deep_bound")), "RTLD_DEEPBIND");
}
END_TEST

START_TEST(a_free_threaded_python_has_a_notice_of_its_own) {
    shell_ok("HEAPSIEVE_OUTPUT=out.heap %s " HOST "large",
             behind("$PLUGINS/free_threaded.so", _i ? "PYTHONMALLOC=malloc" : "PYTHONMALLOC="));
    struct hs_header header;
    FILE *file = fopen("out.heap", "r");
    ck_assert(file && fread(&header, sizeof header, 1, file) == 1);
    fclose(file);
    ck_assert_uint_eq(header.notices, HS_NOTICE_PYTHON_HEAP);
}
END_TEST

// The pipe stays open until the daemon is dead. That forks too, which is not its end.
START_TEST(the_parent_of_a_daemon_has_exited) {
    ck_assert_str_eq(shell_ok("(HEAPSIEVE_OUTPUT=%%p.heap HEAPSIEVE_LIVE=%d " EXACT
                              " LD_PRELOAD=$LIBRARY " HOST
                              "become_daemon & wait $! && mv $!.heap parent) | cat",
                              _i),
                     "killed\n");
    ck_assert_str_eq(string_at(report_of("parent"), "process.ended"), "exit");
    assert_marks(report_of("parent"), 2, true);
    if (!_i) return;
    json_t *daemon = report_of("*.heap");
    ck_assert(json_is_null(value_at(daemon, "process.ended_by")));
    assert_marks(daemon, 2, true);
}
END_TEST

START_TEST(a_daemon_that_fails_has_not_exited) {
    ck_assert_int_eq(run_profiled(0, "", HOST "fail_to_become_daemon").status, 128 + SIGKILL);
    ck_assert_str_eq(string_at(report_of("profiles"), "process.ended"), "abrupt");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, malloc_check_aborts_at_an_overrun, 2, _i ? "exact" : "sampled");
    add_rows(tests, mcheck_sees_an_overrun, 2, _i ? "exact" : "sampled");
    add_rows(tests, mtrace_logs_every_function, 2, _i ? "exact" : "sampled");
    tcase_add_loop_test(tests, the_first_allocator_wins_whether_it_has_versions_or_not, 0, 2);
    tcase_add_test(tests, the_checking_allocators_mappings_are_not_the_programs);
    tcase_add_test(tests, the_checking_allocator_is_noticed_ahead_of_us);
    tcase_add_loop_test(tests, hidden_and_foreign_versions_and_ifuncs_bind_as_they_do_alone, 0, 2);
    tcase_add_test(tests, no_hook_stands_for_two_functions);
    tcase_add_loop_test(tests, each_version_of_quick_exit_stays_itself, 0, 2);
    add_rows(tests, copies_of_strings_count_once, ALLOCATORS + 1,
             _i < ALLOCATORS ? allocator_names[_i] : without_directories(COPYING));
    tcase_add_test(tests, an_allocators_strdup_may_allow_null);
    tcase_add_loop_test(tests, libcs_other_names_for_the_allocator_count_once, 0, 3);
    tcase_add_test(tests, an_allocators_function_that_libc_lacks_is_noticed);
    tcase_add_test(tests, a_variable_that_began_as_malloc_is_judged_by_what_it_holds);
    tcase_add_loop_test(tests, a_free_threaded_python_has_a_notice_of_its_own, 0, 2);
    tcase_add_loop_test(tests, the_parent_of_a_daemon_has_exited, 0, 2);
    tcase_add_test(tests, a_daemon_that_fails_has_not_exited);
}
