#include "tests/support/profiling.h"

#include "sampler/format/layout.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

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

void forget_disk_waits(const char *target) {
    const uint64_t none = 0;
    char *paths = shell_ok("find %s -type f", target);
    for (char *path; (path = strsep(&paths, "\n")) && path[0];) {
        int file = open(path, O_WRONLY | O_CLOEXEC);
        ck_assert_int_eq(
            pwrite(file, &none, sizeof none, offsetof(struct hs_header, longest_wait_ns)),
            sizeof none);
        close(file);
    }
}
