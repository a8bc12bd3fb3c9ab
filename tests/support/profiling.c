#include "tests/support/profiling.h"

const char *const allocators[ALLOCATORS] = {"", "libjemalloc.so.2", "libtcmalloc_minimal.so.4",
                                            "libmimalloc.so.2"};
const char *const allocator_names[ALLOCATORS] = {"glibc", "jemalloc", "tcmalloc", "mimalloc"};

struct outcome run_profiled(int allocator, const char *settings, const char *command) {
    return shell("rm -rf profiles && mkdir profiles && HEAPSIEVE_OUTPUT=profiles "
                 "LD_PRELOAD=\"$LIBRARY %s\" %s %s",
                 allocators[allocator], settings, command);
}

json_t *profile_of(int allocator, const char *settings, const char *command) {
    struct outcome outcome = run_profiled(allocator, settings, command);
    ck_assert_msg(outcome.status == 0 && !outcome.err[0], "status %d from %s over '%s':\n%.2000s",
                  outcome.status, command, allocators[allocator], outcome.err);
    return report_of("profiles");
}
