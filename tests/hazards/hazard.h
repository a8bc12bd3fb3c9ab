// A hazard is a host that must behave under the library as it does alone, over every allocator,
// in exact mode and sampled, and whose profile must be right.
#ifndef HEAPSIEVE_TESTS_HAZARDS_HAZARD_H
#define HEAPSIEVE_TESTS_HAZARDS_HAZARD_H

#include "tests/support/profiling.h"
#include "tests/support/statistics.h"

#include <stdlib.h>
#include <string.h>

#define SAMPLED "HEAPSIEVE_INTERVAL=2048 HEAPSIEVE_SEED=1"
enum { SAMPLED_INTERVAL = 2048, MARK_BLOCKS = 10, MARK_BLOCK_BYTES = 1000 };

struct hazard {
    const char *command;
    int marks; // calls of `marked`, in all processes
    int status;
    void (*check)(json_t *report); // more that holds in exact mode
    const char *notice;            // part of a notice that may appear; otherwise none may
    const char *preload;           // a library to load behind ours, ahead of the allocator
};

static inline void assert_marks(json_t *report, int marks, bool is_exact) {
    double total = sum_under(report, "marked", "total.bytes"),
           live = sum_under(report, "marked", "live.bytes");
    double variance = is_exact ? 0 : variance_of_blocks(marks, MARK_BLOCK_BYTES, SAMPLED_INTERVAL);
    assert_near(total, marks * MARK_BLOCKS * MARK_BLOCK_BYTES, variance * MARK_BLOCKS);
    assert_near(live, marks * MARK_BLOCK_BYTES, variance);
    assert_sum(report, "released", "live.bytes", 0);
}

static inline void assert_only_notice(json_t *report, const char *allowed) {
    for (char *rest = notices_of(report), *line; (line = strsep(&rest, "\n"));)
        ck_assert_msg(!line[0] || (allowed && strstr(line, allowed)) ||
                          strstr(line, "libunwind took the stacks."),
                      "a notice: %s", line);
}

// Returns the report.
static inline json_t *assert_unharmed(const struct hazard *hazard, const char *allocator,
                                      const char *settings) {
    char *behind = formatted("%s %s", hazard->preload ? hazard->preload : "", allocator);
    struct outcome bare = shell("LD_PRELOAD=\"%s\" %s", behind, hazard->command);
    ck_assert_msg(bare.status == hazard->status, "alone, %s over '%s' gives %d: %s",
                  hazard->command, behind, bare.status, bare.err);
    struct outcome profiled = run_profiled(
        0, formatted("LD_PRELOAD=\"$LIBRARY %s\" %s", behind, settings), hazard->command);
    ck_assert_msg(profiled.status == bare.status && strcmp(profiled.out, bare.out) == 0 &&
                      strcmp(profiled.err, bare.err) == 0,
                  "%s %s over '%s' gives %d and\n%.1000s%.1000s\nnot\n%.1000s%.1000s", settings,
                  hazard->command, behind, profiled.status, profiled.out, profiled.err, bare.out,
                  bare.err);
    return report_of("profiles");
}

static inline void assert_hazard(const struct hazard *hazard, const char *allocator) {
    for (int is_exact = 0; is_exact < 2; is_exact++) {
        json_t *report = assert_unharmed(hazard, allocator, is_exact ? EXACT : SAMPLED);
        assert_marks(report, hazard->marks, is_exact);
        assert_only_notice(report, hazard->notice);
        if (is_exact && hazard->check) hazard->check(report);
    }
}

// The same with libunwind, in exact mode.
static inline void assert_hazard_with_libunwind(const struct hazard *hazard) {
    json_t *report = assert_unharmed(hazard, "", EXACT " HEAPSIEVE_UNWINDER=libunwind");
    assert_marks(report, hazard->marks, true);
    assert_contains(notices_of(report), "libunwind took the stacks.");
    assert_only_notice(report, hazard->notice);
    if (hazard->check) hazard->check(report);
}

// Defines a test of a table of hazards, whose index is the row times ALLOCATORS plus the allocator.
#define HAZARD_TEST(name, table)                                               \
    START_TEST(name) {                                                         \
        assert_hazard(&(table)[_i / ALLOCATORS], allocators[_i % ALLOCATORS]); \
    }                                                                          \
    END_TEST

// Such as "lifecycle plain with allocating_dlsym.so over jemalloc".
static inline char *hazard_name(const struct hazard *hazard, int allocator) {
    return without_directories(
        formatted("%s%s%s over %s", hazard->command, hazard->preload ? " with " : "",
                  hazard->preload ? hazard->preload : "", allocator_names[allocator]));
}

#define add_hazard_test(tests, name, table)                           \
    add_rows(tests, name, sizeof(table) / sizeof *(table)*ALLOCATORS, \
             hazard_name(&(table)[_i / ALLOCATORS], _i % ALLOCATORS))

#endif
