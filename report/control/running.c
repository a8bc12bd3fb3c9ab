#include "report/control/running.h"

#include "report/base/clock.h"
#include "report/base/error.h"

bool running_find(struct targets *targets, const char *target) {
    if (!targets_add(targets, target)) return false;
    if (targets->paths.count > 1)
        return complain("%s holds %zu profiles. Name one process, by its pid.", target,
                        targets->paths.count);
    struct profile_file file;
    if (!targets_open(targets, 0, &file)) return false;
    bool is_running = file.running;
    profile_file_close(&file);
    return is_running ||
           complain("%s is not a running process. To read what it left, use `heapsieve report`.",
                    target);
}

uint64_t running_now_ns(const struct hs_header *header) {
    uint64_t clock_ns = clock_now_ns(CLOCK_MONOTONIC);
    uint64_t started_ns = header->started_monotonic_ns, updated_ns = header->updated_ns;
    return clock_ns > started_ns + updated_ns ? clock_ns - started_ns : updated_ns;
}
