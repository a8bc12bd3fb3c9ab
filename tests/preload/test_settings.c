// The library as LD_PRELOAD and the environment alone present it.
#include "tests/support/profiling.h"

#include <string.h>

START_TEST(by_default_it_is_silent_and_leaves_one_private_file) {
    struct outcome outcome = shell("LD_PRELOAD=$LIBRARY $HOSTS/known peak & wait $! && stat -c %%a "
                                   "heapsieve.known.$!.heap && ls | wc -l");
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(outcome.out, "600\n1\n");
}
END_TEST

START_TEST(starting_takes_nothing_from_the_hosts_heap) {
    ck_assert_str_eq(run_profiled(0, "", "$HOSTS/untouched_heap").out, "0\n");
}
END_TEST

START_TEST(output_patterns_expand) {
    shell_ok("start=$(date +%%s); HEAPSIEVE_OUTPUT='%%e-%%p-%%h-%%%%-%%t' LD_PRELOAD=$LIBRARY "
             "$HOSTS/known peak & wait $! &&"
             "name=$(ls known-$!-$(uname -n)-%%-*) && (( ${name##*-} >= start && ${name##*-} <= "
             "$(date +%%s) ))");
}
END_TEST

START_TEST(an_existing_file_is_never_overwritten) {
    ck_assert_str_eq(shell_ok("echo mine > out.heap; ln -s target out.1.heap; for i in 1 2; do "
                              "HEAPSIEVE_OUTPUT=out.heap LD_PRELOAD=$LIBRARY $HOSTS/known peak; "
                              "done; cat out.heap; LC_ALL=C ls"),
                     "mine\nout.1.heap\nout.2.heap\nout.3.heap\nout.heap\n");
    ck_assert_double_eq(number_at(report_of("out.3.heap"), "totals.allocated_bytes"), 805700);
}
END_TEST

START_TEST(a_bad_setting_gets_one_line_and_the_default) {
    const char *settings[] = {"HEAPSIEVE_INTERVAL=fast", "HEAPSIEVE_INTERVL=1K",
                              "HEAPSIEVE_DEPTH=$'1\\n2'"};
    const char *messages[] = {("heapsieve: HEAPSIEVE_INTERVAL=fast is not auto, exact or a size "
                               "from 1 to 1G; using auto. Try 512K.\n"),
                              "heapsieve: HEAPSIEVE_INTERVL is not an option",
                              "HEAPSIEVE_DEPTH=1?2 is not"};
    struct outcome outcome = run_profiled(0, settings[_i], "$HOSTS/known peak");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, messages[_i]);
    ck_assert_double_eq(number_at(report_of("profiles"), "totals.allocated_bytes"), 805700);
}
END_TEST

START_TEST(depth_cuts_stacks_and_says_so) {
    json_t *report = profile_of(0, EXACT " HEAPSIEVE_DEPTH=1", "$HOSTS/known peak");
    assert_sum(report, "at_peak", "total.bytes", 100000);
    assert_sum(report, "main", "total.bytes", 0);
    assert_contains(notices_of(report), "HEAPSIEVE_DEPTH");
}
END_TEST

START_TEST(disabled_it_counts_bytes_and_samples_none) {
    json_t *report = profile_of(0, EXACT " HEAPSIEVE_ENABLED=0", "$HOSTS/known peak");
    ck_assert_double_eq(number_at(report, "totals.samples"), 0);
    ck_assert_double_eq(number_at(report, "totals.allocated_bytes"), 805700);
    ck_assert_str_ne(notices_of(report), "");
}
END_TEST

START_TEST(without_live_the_file_comes_at_exit) {
    ck_assert_str_eq(run_profiled(0, "HEAPSIEVE_LIVE=0", "ls profiles").out, "");
    ck_assert_int_eq(count_lines(run_profiled(0, "", "ls profiles").out), 1);
    assert_sum(profile_of(0, EXACT " HEAPSIEVE_LIVE=0", "$HOSTS/known peak"), NULL, "peak.bytes",
               102700);
}
END_TEST

START_TEST(reports_appear_beside_the_profile) {
    struct outcome outcome = shell(EXACT " HEAPSIEVE_REPORT=text,json HEAPSIEVE_OUTPUT=out.heap "
                                         "LD_PRELOAD=$LIBRARY $HOSTS/known peak; LC_ALL=C ls");
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(outcome.out, "out.heap\nout.json\nout.txt\n");
    assert_contains(read_file("out.txt"), "at_peak");
    ck_assert_str_eq(string_at(parse_json(read_file("out.json")), "process.ended"), "exit");
}
END_TEST

START_TEST(reports_without_the_command_get_one_line) {
    struct outcome outcome =
        shell("mkdir -p a/b/c && cp $LIBRARY a/b/c && PATH=/nowhere HEAPSIEVE_REPORT=text "
              "LD_PRELOAD=a/b/c/libheapsieve.so $HOSTS/known peak");
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_int_eq(count_lines(outcome.err), 1);
    assert_contains(outcome.err, "needs the heapsieve command");
}
END_TEST

START_TEST(it_exports_the_hooks_alone_and_needs_only_libc) {
    ck_assert_str_eq(
        shell_ok("nm -D --defined-only -j $LIBRARY | grep -v '^_Z' | LC_ALL=C sort | xargs"),
        "_Exit _Fork __libc_calloc __libc_free __libc_malloc __libc_memalign __libc_pvalloc "
        "__libc_realloc __libc_valloc __longjmp_chk _exit _longjmp "
        "aligned_alloc calloc cfree chroot daemon "
        "execl execle execlp execv execve execveat execvp execvpe fexecve "
        "free free_aligned_sized free_sized heapsieve_functions heapsieve_page_owners "
        "longjmp malloc memalign mmap mmap64 mprotect mremap munmap posix_memalign prctl pvalloc "
        "realloc reallocarray setcontext seteuid setresuid setreuid setuid siglongjmp "
        "strdup strndup syscall valloc wcsdup\n");
    ck_assert_str_eq(
        shell_ok("nm -D --defined-only -C $LIBRARY | grep -cE ' operator (new|delete)'"), "20\n");
    ck_assert_str_eq(shell_ok("objdump -p $LIBRARY | awk '/NEEDED/ && !/ld-linux/ {print $2}'"),
                     "libc.so.6\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, by_default_it_is_silent_and_leaves_one_private_file);
    tcase_add_test(tests, starting_takes_nothing_from_the_hosts_heap);
    tcase_add_test(tests, output_patterns_expand);
    tcase_add_test(tests, an_existing_file_is_never_overwritten);
    tcase_add_loop_test(tests, a_bad_setting_gets_one_line_and_the_default, 0, 3);
    tcase_add_test(tests, depth_cuts_stacks_and_says_so);
    tcase_add_test(tests, disabled_it_counts_bytes_and_samples_none);
    tcase_add_test(tests, without_live_the_file_comes_at_exit);
    tcase_add_test(tests, reports_appear_beside_the_profile);
    tcase_add_test(tests, reports_without_the_command_get_one_line);
    tcase_add_test(tests, it_exports_the_hooks_alone_and_needs_only_libc);
}
