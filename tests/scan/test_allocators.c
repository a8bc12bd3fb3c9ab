// What a scan finds over each allocator, with every block recorded, with samples, and with neither.
#include "tests/support/profiling.h"

#include <string.h>

enum { LOST_BYTES = 1000 * 200 + 100 * 41 + 2 * (4 << 20), KEPT_BYTES = 500 * 1600 };

#define HOST "$HOSTS/lost_blocks"
#define BUILD_HOST \
    "cc -D_GNU_SOURCE -O1 -fno-builtin -pthread -o host $SOURCE/tests/hosts/lost_blocks.c "

static json_t *scan_at_exit(int allocator, const char *flags, const char *command) {
    struct outcome outcome = shell("$HEAPSIEVE run --scan %s -o profiles/ -- "
                                   "sh -c 'LD_PRELOAD=\"$LD_PRELOAD %s\" exec %s'",
                                   flags, allocators[allocator], command);
    ck_assert_msg(outcome.status == 3, "status %d: %s", outcome.status, outcome.err);
    return parse_json(shell_ok("$HEAPSIEVE scan profiles --format json"));
}

static struct outcome scan_running(const char *command) {
    return shell("read pid < <(exec env %s wait); $HEAPSIEVE scan $pid --format json; status=$?;"
                 "kill $pid; exit $status",
                 command);
}

static void assert_whole_truth(json_t *scan) {
    ck_assert_double_eq(number_at(scan, "lost.bytes"), LOST_BYTES);
    ck_assert_double_eq(number_at(scan, "lost.direct.count"), 1000 + 2);
    ck_assert_double_eq(number_at(scan, "lost.indirect.count"), 99 + 1);
    assert_sum(scan, "lose_", "lost.bytes", LOST_BYTES);
    ck_assert_double_ge(number_at(scan, "reachable.bytes"), KEPT_BYTES);
    ck_assert(json_is_true(value_at(scan, "complete")));
    ck_assert(json_is_true(value_at(scan, "has_requested_sizes")));
}

START_TEST(exact_finds_every_lost_block) {
    json_t *scan = scan_at_exit(_i, "--interval exact", HOST);
    assert_contains(string_at(scan, "allocator"), allocator_names[_i]);
    assert_whole_truth(scan);
}
END_TEST

START_TEST(so_it_does_in_a_running_process) {
    struct outcome outcome =
        scan_running(formatted(EXACT " LD_PRELOAD=\"$LIBRARY %s\" " HOST, allocators[_i]));
    ck_assert_msg(outcome.status == 0, "%s", outcome.err);
    assert_whole_truth(parse_json(outcome.out));
}
END_TEST

START_TEST(sampling_calls_no_reachable_block_lost) {
    json_t *scan = scan_at_exit(_i, "--interval 4K --seed 1", HOST);
    assert_sum(scan, "keep_", "lost.bytes", 0);
    ck_assert_double_gt(sum_under(scan, "keep_", "reachable.bytes"), KEPT_BYTES / 2.0);
    ck_assert_int_eq(json_is_true(value_at(scan, "complete")), _i == 0);
    if (_i)
        assert_contains(all_notices_of(scan), "lower bound");
    else
        ck_assert_double_eq(number_at(scan, "lost.count"), 1102);
}
END_TEST

START_TEST(a_pointer_past_the_requested_size_counts) {
    shell_ok(BUILD_HOST "-DUSES_SLACK");
    assert_whole_truth(scan_at_exit(_i, "--interval exact", "./host"));
}
END_TEST

// An allocator's operators may call back into the library, yet their blocks are the program's.
START_TEST(blocks_from_each_operator_new_are_lost) {
    shell_ok("c++ -std=c++17 -o host -x c++ - <<<'#include <new>\n"
             "struct alignas(64) wide { char bytes[64]; };"
             "void lose() { new int; new int[3]; new wide; new wide[2]; new (std::nothrow) long;"
             "new (std::nothrow) wide; new char[0]; } int main() { lose(); return 3; }'");
    json_t *scan = scan_at_exit(_i, "--interval exact", "./host");
    ck_assert_double_eq(number_at(scan, "lost.count"), 7);
    // libstdc++ asks malloc for a byte in place of none.
    ck_assert_double_eq(number_at(scan, "lost.bytes"), 4 + 12 + 64 + 128 + 8 + 64 + (_i == 0));
}
END_TEST

// The plugin's constructor runs first, and leaves libc's list of exit handlers full for the
// library.
START_TEST(a_block_that_libc_made_for_the_library_is_followed) {
    shell_ok(
        "cc -shared -fPIC -o full.so -x c - <<<'#include <stdlib.h>\n"
        "static void none(int status, void *block) {} __attribute__((constructor)) static void "
        "fill(void) { for (int i = 0; i < 63; i++) on_exit(none, malloc(9)); }'");
    json_t *scan = parse_json(
        scan_running(EXACT " LD_PRELOAD=\"$LIBRARY libmimalloc.so.2 ./full.so\" " HOST).out);
    assert_whole_truth(scan);
}
END_TEST

START_TEST(a_profile_in_memory_is_no_root) {
    json_t *scan =
        parse_json(scan_running(EXACT " HEAPSIEVE_LIVE=0 LD_PRELOAD=$LIBRARY " HOST).out);
    ck_assert_double_eq(number_at(scan, "lost.count"), 1102);
}
END_TEST

START_TEST(a_profile_that_lacks_blocks_is_not_taken_for_the_heap) {
    json_t *scan = scan_at_exit(1, "--interval exact --max-size 1M", HOST);
    assert_sum(scan, "keep_", "lost.bytes", 0);
    assert_contains(all_notices_of(scan), "Raise --max-size");
    ck_assert(json_is_false(value_at(scan, "complete")));
}
END_TEST

static const struct {
    const char *name, *flags, *command, *message;
} refusals[] = {
    {"jemalloc", NULL, "LD_PRELOAD=libjemalloc.so.2 " HOST, "jemalloc's, and only glibc's"},
    {"tcmalloc", NULL, "LD_PRELOAD=libtcmalloc_minimal.so.4 " HOST, "tcmalloc's, and only glibc's"},
    {"mimalloc", NULL, "LD_PRELOAD=libmimalloc.so.2 " HOST, "mimalloc's, and only glibc's"},
    {"ahead", NULL, "LD_PRELOAD=\"libjemalloc.so.2 $LIBRARY\" " HOST, "do not pass through"},
    {"linked in", "-l:libjemalloc_pic.a -lm", "./host", "in the program itself, from jemalloc"},
    {"static", "-static", "./host", "does not use glibc as a shared library"},
    {"sanitizer", "-fsanitize=leak", "./host", "a sanitizer's"},
};

START_TEST(a_heap_that_cannot_be_known_is_refused) {
    if (refusals[_i].flags) shell_ok(BUILD_HOST "%s", refusals[_i].flags);
    struct outcome outcome = scan_running(refusals[_i].command);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, refusals[_i].message);
}
END_TEST

START_TEST(a_second_allocator_gets_a_notice) {
    json_t *scan = parse_json(scan_running("LD_PRELOAD='libc.so.6 libmimalloc.so.2' " HOST).out);
    assert_contains(string_at(scan, "allocator"), "glibc");
    assert_contains(all_notices_of(scan), "has mimalloc, beside");
    ck_assert(json_is_false(value_at(scan, "complete")));
}
END_TEST

void add_tests(TCase *tests) {
    add_allocator_rows(tests, exact_finds_every_lost_block);
    add_allocator_rows(tests, so_it_does_in_a_running_process);
    add_allocator_rows(tests, sampling_calls_no_reachable_block_lost);
    add_allocator_rows(tests, a_pointer_past_the_requested_size_counts);
    add_allocator_rows(tests, blocks_from_each_operator_new_are_lost);
    tcase_add_test(tests, a_block_that_libc_made_for_the_library_is_followed);
    tcase_add_test(tests, a_profile_in_memory_is_no_root);
    tcase_add_test(tests, a_profile_that_lacks_blocks_is_not_taken_for_the_heap);
    add_rows(tests, a_heap_that_cannot_be_known_is_refused, sizeof refusals / sizeof *refusals,
             refusals[_i].name);
    tcase_add_test(tests, a_second_allocator_gets_a_notice);
}
