// Runs hosts under the library, over each allocator.
#ifndef HEAPSIEVE_TESTS_PROFILING_H
#define HEAPSIEVE_TESTS_PROFILING_H

#include "tests/support/support.h"

// What to preload behind the library. The first, glibc's, is empty.
enum { ALLOCATORS = 4 };
extern const char *const allocators[ALLOCATORS];
extern const char *const allocator_names[ALLOCATORS];

// Adds a test whose `_i` is an allocator.
#define add_allocator_rows(tests, test) add_rows(tests, test, ALLOCATORS, allocator_names[_i])

// Runs `command` with the library and `settings`, such as "HEAPSIEVE_INTERVAL=exact", into a new
// empty directory "profiles".
struct outcome run_profiled(int allocator, const char *settings, const char *command);

// Likewise, but the host must succeed with nothing on stderr. Returns the report of all it left.
json_t *profile_of(int allocator, const char *settings, const char *command);

// Clears the longest wait for the disk in each ended profile at or under `target`, which the shell
// expands. For a test of a report's text, to which a busy machine could otherwise add that note.
void forget_disk_waits(const char *target);

#define EXACT "HEAPSIEVE_INTERVAL=exact"

#define assert_sum(report, function, field, expected)                       \
    ck_assert_msg(sum_under(report, function, field) == (double)(expected), \
                  "%s of %s is %.0f, not %.0f", field, #function,           \
                  sum_under(report, function, field), (double)(expected))

#endif
