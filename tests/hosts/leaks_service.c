// Runs every pattern in real time, for 3 seconds. Each allocates in a function PATTERN_site.
#include "tests/hosts/host.h"
#include "tests/hosts/leaks_patterns.h"

#include <time.h>

enum { TICK_NS = 750000 };

#define AS_FUNCTION(name)                         \
    SITE static void *name##_site(size_t bytes) { \
        return malloc(bytes);                     \
    }
PATTERNS(AS_FUNCTION)

static void *take(enum use_pattern pattern, size_t bytes) {
#define AS_POINTER(name) name##_site,
    static void *(*const sites[])(size_t) = {PATTERNS(AS_POINTER)};
    return sites[pattern](bytes);
}

static void give(void *block) {
    free(block);
}

int main(int argc, char **argv) {
    static struct service service;
    REQUIRE(argc == 2);
    service_open(&service, (unsigned)strtoul(argv[1], NULL, 10));
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (size_t tick = 0; tick < TICKS; tick++) {
        service_tick(&service, tick);
        due.tv_sec += (due.tv_nsec + TICK_NS) / 1000000000;
        due.tv_nsec = (due.tv_nsec + TICK_NS) % 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    return 0;
}
