// HEAPSIEVE_UNWINDER=libunwind. tests/hazards and tests/mixed try it on harder hosts.
#include "tests/support/profiling.h"
#include "unwind/libunwind/abi.h"

#include <stddef.h>
#include <string.h>

#ifdef __x86_64__
#include <libunwind.h>

#define SAME_PLACE(ours, member, theirs, their_member) \
    _Static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member), #member)
SAME_PLACE(hs_unw_table, end, unw_dyn_info_t, end_ip);
SAME_PLACE(hs_unw_table, format, unw_dyn_info_t, format);
SAME_PLACE(hs_unw_table, base, unw_dyn_info_t, u.rti.segbase);
SAME_PLACE(hs_unw_table, words, unw_dyn_info_t, u.rti.table_len);
SAME_PLACE(hs_unw_table, rows, unw_dyn_info_t, u.rti.table_data);
SAME_PLACE(hs_unw_accessors, access_reg, unw_accessors_t, access_reg);
_Static_assert(sizeof(struct hs_unw_accessors) >= sizeof(unw_accessors_t) &&
                   sizeof(struct hs_unw_cursor) >= sizeof(unw_cursor_t),
               "sizes");
_Static_assert(HS_UNW_EINVAL == (int)UNW_EINVAL && HS_UNW_ENOINFO == (int)UNW_ENOINFO &&
                   HS_UNW_CACHE_GLOBAL == (int)UNW_CACHE_GLOBAL &&
                   HS_UNW_REMOTE_TABLE == (int)UNW_INFO_FORMAT_REMOTE_TABLE &&
                   HS_UNW_PC == (int)UNW_REG_IP,
               "constants");
#endif

#define LIBUNWIND EXACT " HEAPSIEVE_UNWINDER=libunwind"
#define TOOK_ALL "libunwind took the stacks.\n"

static const char *const programs[] = {
    "$HOSTS/odd_frames",    "$HOSTS/known threads 4 1 10",         "$HOSTS/shifting_frames",
    "$HOSTS/stacks fibers", "LD_LIBRARY_PATH=lib $HOSTS/relaying",
};

// The loader's blocks for a thread grow with the number of modules that have thread-local storage.
static char *stacks_of(void) {
    return shell_ok(
        "$HEAPSIEVE report profiles --view total --format folded | grep -v '_dl_\\|dlopen' | sort");
}

START_TEST(libunwind_gives_the_stacks_of_the_cached_walker) {
    shell_ok("mkdir lib && cp $BUILD/tests/unwind/relay-no_index.so lib/relay.so");
    ck_assert_str_eq(string_at(profile_of(0, EXACT, programs[_i]), "processes.0.unwinder"),
                     "cached");
    char *cached = stacks_of();
    ck_assert_int_gt(count_lines(cached), 0);
    json_t *report = profile_of(0, LIBUNWIND, programs[_i]);
    ck_assert_str_eq(string_at(report, "processes.0.unwinder"), "libunwind");
    ck_assert_str_eq(notices_of(report), TOOK_ALL);
    ck_assert_msg(strcmp(stacks_of(), cached) == 0, "%.1500s\nis not\n%.1500s", stacks_of(),
                  cached);
}
END_TEST

// The host repeats one stack, which a cache would serve. libunwind's walks block signals, once
// each.
START_TEST(libunwind_takes_every_stack_with_two_system_calls) {
    shell_ok("mkdir profiles && strace -f -o calls -e rt_sigprocmask env " LIBUNWIND
             " HEAPSIEVE_OUTPUT=profiles LD_PRELOAD=$LIBRARY $HOSTS/known threads 1 1 1000");
    double blocks = sum_under(report_of("profiles"), NULL, "total.count");
    ck_assert_double_ge(blocks, 1000);
    ck_assert_double_eq_tol(count_lines(read_file("calls")), 2 * blocks + 50, 50);
}
END_TEST

START_TEST(libunwind_is_loaded_only_when_wanted_and_holds_no_descriptor) {
    assert_lacks(shell_ok("readelf -d $LIBRARY"), "libunwind");
    assert_lacks(run_profiled(0, EXACT, "cat /proc/self/maps").out, "libunwind");
    assert_contains(run_profiled(0, LIBUNWIND, "cat /proc/self/maps").out, "libunwind");
    ck_assert_str_eq(run_profiled(0, LIBUNWIND, "ls /proc/self/fd").out,
                     shell_ok("ls /proc/self/fd"));
}
END_TEST

static const char *const impostors[] = {"/dev/null", "$PLUGINS/relay.so"};

START_TEST(libunwind_that_cannot_be_loaded_is_reported) {
    shell_ok("mkdir lib && cp %s lib/" HS_UNW_FILE, impostors[_i]);
    json_t *report = profile_of(0, LIBUNWIND " LD_LIBRARY_PATH=lib", "$HOSTS/odd_frames");
    assert_contains(notices_of(report), "libunwind could not be loaded");
    ck_assert_str_eq(string_at(report, "processes.0.unwinder"), "cached");
    assert_sum(report, "_start", "live.bytes", 3000);
}
END_TEST

START_TEST(libunwind_comes_too_late_for_constructors_and_that_is_reported) {
    assert_contains(notices_of(profile_of(0, LIBUNWIND, "$HOSTS/every_operator")),
                    "before it could be loaded");
}
END_TEST

START_TEST(libunwind_leaves_no_block_that_looks_lost) {
    double bytes[2];
    for (int i = 0; i < 2; i++) {
        shell("$HEAPSIEVE run --scan --unwinder %s -o %d/ -- $HOSTS/odd_frames",
              i ? "libunwind" : "cached", i);
        bytes[i] =
            number_at(parse_json(shell_ok("$HEAPSIEVE scan %d --format json", i)), "lost.bytes");
    }
    ck_assert_double_eq(bytes[1], bytes[0]);
}
END_TEST

START_TEST(libunwind_has_pythons_frames_merged_in) {
    shell_ok("printf 'def inner(n): return bytearray(n)\\ndef outer(): return list(map(inner, "
             "[30000000]))\\nouter()' >t.py");
    json_t *report = profile_of(0, "HEAPSIEVE_UNWINDER=libunwind", "/usr/bin/python3 -S t.py");
    assert_contains(notices_of(report), "libunwind took the stacks.");
    assert_contains(shell_ok("$HEAPSIEVE report profiles"),
                    "inner  t.py:1\n        from outer < <module>");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, libunwind_gives_the_stacks_of_the_cached_walker,
             sizeof programs / sizeof *programs, without_directories(programs[_i]));
    tcase_add_test(tests, libunwind_takes_every_stack_with_two_system_calls);
    tcase_add_test(tests, libunwind_is_loaded_only_when_wanted_and_holds_no_descriptor);
    add_rows(tests, libunwind_that_cannot_be_loaded_is_reported, 2,
             without_directories(impostors[_i]));
    tcase_add_test(tests, libunwind_leaves_no_block_that_looks_lost);
    tcase_add_test(tests, libunwind_has_pythons_frames_merged_in);
    tcase_add_test(tests, libunwind_comes_too_late_for_constructors_and_that_is_reported);
}
