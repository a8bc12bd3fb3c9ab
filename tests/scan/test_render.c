// The text and JSON of scans that were made by hand. tests/web has their page.
#include "report/base/text.h"
#include "tests/scan/made_scan.h"
#include "tests/support/support.h"

#include <string.h>

enum { MIB = 1 << 20, NO_PROFILE = -1, EXACT = 0, SAMPLED = 65536 };

static char *text_of(const struct made_scan *scan) {
    return render_made(render_scan_text, scan, "scan.txt");
}

static json_t *json_of(const struct made_scan *scan) {
    return parse_json(render_made(render_scan_json, scan, "scan.json"));
}

static struct findings *first_of(const struct made_scan *scan) {
    return &scan->summary.processes.items[0].findings;
}

START_TEST(json_sums_the_processes) {
    static const struct {
        const char *path;
        double value;
    } wanted[] = {{"lost.bytes", 6 * MIB},
                  {"lost.direct.count", 4096},
                  {"lost.indirect.bytes", 2 * MIB},
                  {"reachable.bytes", 18 * MIB},
                  {"paused_seconds", 0.006},
                  {"pinned_bytes", 2 * MIB},
                  {"processes.1.pid", 101},
                  {"processes.1.lost.bytes", 3 * MIB},
                  {"roots.0.retained_bytes", 16 * MIB},
                  {"types.0.count", 2 * 8128},
                  {"sizes.0.lost.bytes", 6 * MIB},
                  {"holders.4.parent", 3},
                  {"holders.4.site", 2},
                  {"sites.0.lost.bytes", 4 * MIB},
                  {"sites.2.held_by.0.bytes", 16 * MIB},
                  {"sites.2.path.steps.1.repeats", 3}};
    struct made_scan scan = make_scan(2, SAMPLED);
    json_t *json = json_of(&scan);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        ck_assert_msg(number_at(json, wanted[i].path) == wanted[i].value, "%s", wanted[i].path);
    ck_assert_double_gt(number_at(json, "sites.0.lost.bytes_high"), 4.5 * MIB);
    ck_assert_str_eq(string_at(json, "sites.0.frames.1.function"), "handle");
    ck_assert_str_eq(string_at(json, "sites.2.held_by.0.root"), "sessions");
    ck_assert_str_eq(string_at(json, "roots.1.kind"), "stack");
    assert_contains(string_at(json, "roots.1.name"), "\n\x1b[1m" REPLACEMENT_CHARACTER);
    ck_assert(json_is_true(value_at(json, "complete")));
    first_of(&scan)->knows_free_memory = false;
    ck_assert(json_is_null(value_at(json_of(&scan), "free_bytes")));
}
END_TEST

START_TEST(text_blames_lines_and_names_holders) {
    struct made_scan scan = make_scan(1, SAMPLED);
    char *text = text_of(&scan);
    assert_contains(text, "3.00 MiB in 3.07k blocks: 2.00 MiB directly, 1.00 MiB indirectly");
    assert_contains(text, "3.0 MiB ±33%       3.1k  handle  server.c:30\n        67% from main\n");
    assert_contains(text, "sessions  global in server");
    assert_contains(text, "held by sessions +16 -> 64 KiB block -> Session x3\n");
    assert_contains(text, "about 1.00 MiB by open_session");
    assert_contains(text, "rounding");
    assert_lacks(text, "xmalloc");
    scan = make_scan(1, EXACT);
    scan.shows_stacks = true;
    text = text_of(&scan);
    assert_contains(text, "33% from\n          xmalloc  server.c:40\n          handle");
    assert_lacks(text, "rounding");
    assert_lacks(text, "±");
}
END_TEST

START_TEST(text_fits_a_screen_until_asked_for_more) {
    struct made_scan scan = make_scan(1, _i ? SAMPLED : NO_PROFILE);
    for (int i = 0; i < 40; i++)
        PUSH(first_of(&scan)->roots,
             (struct found_root){formatted("root%d", i), NULL, ROOT_TLS, {99 - i, 1}});
    if (scan.model) { // its roots have moved
        struct scanned_site *held = &scan.summary.sites.items[2];
        held->path_root = held->held_by.items[0].root = first_of(&scan)->roots.items;
    }
    char *text = text_of(&scan);
    ck_assert_int_le(count_lines(text), 24);
    assert_lacks(text, "\x1b");
    assert_lacks(text, "\xff");
    assert_lacks(text, "root39");
    for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
        ck_assert_uint_le(text_columns(line), 80);
    scan.top = 50;
    assert_contains(text_of(&scan), "root39  thread-local");
}
END_TEST

START_TEST(what_has_no_line_is_told_by_size) {
    struct made_scan scan = make_scan(1, _i ? SAMPLED : NO_PROFILE);
    scan.summary.sites.count = 0;
    char *text = text_of(&scan);
    assert_contains(text, "by type or size\n 3.00 MiB  3.07k  blocks of 1 KiB\n");
    assert_contains(text, "-> 64 KiB block -> Session x8.13k");
    assert_contains(text, _i ? "--interval exact" : "`heapsieve run`");
    ck_assert_uint_eq(json_array_size(value_at(json_of(&scan), "sites")), 0);
}
END_TEST

START_TEST(a_scan_that_may_miss_leaks_gives_no_clean_bill) {
    struct made_scan scan = make_scan(1, NO_PROFILE);
    struct findings *found = first_of(&scan);
    found->may_miss_leaks = _i == 0;
    found->has_every_block = _i != 1;
    scan.summary.is_partial = _i == 2;
    assert_contains(text_of(&scan), "3.00 MiB or more");
    found->states[LOST_DIRECTLY] = found->states[LOST_INDIRECTLY] = (struct block_sum){0};
    assert_contains(text_of(&scan), "Lost       unknown");
    ck_assert(json_is_false(value_at(json_of(&scan), "complete")));
    found->may_miss_leaks = scan.summary.is_partial = false;
    found->has_every_block = true;
    assert_contains(text_of(&scan), "Lost       nothing");
}
END_TEST

START_TEST(a_long_path_keeps_its_ends_and_shortens_its_types) {
    struct made_scan scan = make_scan(1, EXACT);
    struct path_step steps[20];
    for (size_t i = 0; i < COUNT_OF(steps); i++) steps[i] = (struct path_step){NULL, 100 + i, 8, 1};
    steps[18].type = "std::_Sp_counted_ptr_inplace<Pair<A, B>, std::allocator<void>, (Policy)2>";
    scan.summary.sites.items[2].path = steps;
    scan.summary.sites.items[2].path_count = COUNT_OF(steps);
    assert_contains(text_of(&scan),
                    "held by sessions +8 -> 100 B block -> 101 B block -> ... -> 117 B block\n"
                    "          -> make_shared<Pair<A, B>> +8 -> 119 B block\n");
}
END_TEST

#define LONG_NAME "std::thread::_State_impl<std::thread::_Invoker<std::tuple<Job>>>::_M_run"

START_TEST(a_root_keeps_the_telling_part_of_its_name) {
    static const char *const names[][2] = {
        {"cache[abi:cxx11]", "  cache  stack of thread 27743 (worker)\n"},
        {LONG_NAME, "  std::thread::_State_impl::_M_run  stack of 27743 (worker)\n"},
        {"<a_long_crate::a_long_module::pool::Pool<T> as core::Run>::run",
         "  a_long_module::pool::Pool::run  stack of 27743 (worker)\n"},
        {"tlv[abi:cxx11], shared with " LONG_NAME, "  tlv, shared with _State_impl::_M_run  "}};
    struct made_scan scan = make_scan(1, NO_PROFILE);
    first_of(&scan)->roots.items[1].name = names[_i][0];
    first_of(&scan)->roots.items[1].place = "thread 27743 (worker)";
    assert_contains(text_of(&scan), names[_i][1]);
}
END_TEST

START_TEST(one_line_left_over_is_shown) {
    struct made_scan scan = make_scan(1, EXACT);
    scan.summary.sites.items[2].lost = scan.summary.sites.items[1].lost;
    scan.summary.sites.items[2].states[REACHABLE] = (struct hs_tally){0};
    scan.top = 1;
    assert_contains(text_of(&scan), "open_session  server.c:50");
    assert_lacks(text_of(&scan), "1 more");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_root_keeps_the_telling_part_of_its_name, 0, 4);
    tcase_add_test(tests, one_line_left_over_is_shown);
    tcase_add_test(tests, a_long_path_keeps_its_ends_and_shortens_its_types);
    tcase_add_test(tests, json_sums_the_processes);
    tcase_add_test(tests, text_blames_lines_and_names_holders);
    tcase_add_loop_test(tests, text_fits_a_screen_until_asked_for_more, 0, 2);
    tcase_add_loop_test(tests, what_has_no_line_is_told_by_size, 0, 2);
    tcase_add_loop_test(tests, a_scan_that_may_miss_leaks_gives_no_clean_bill, 0, 3);
}
