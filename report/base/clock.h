// Clocks and the times of files, in the units that the command counts in.
#ifndef HEAPSIEVE_REPORT_BASE_CLOCK_H
#define HEAPSIEVE_REPORT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { MILLISECOND_NS = 1000000, SECOND_NS = 1000000000 };

static inline uint64_t ns_of_time(struct timespec time) {
    return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

static inline double seconds_of_time(struct timespec time) {
    return (double)time.tv_sec + (double)time.tv_nsec / SECOND_NS;
}

static inline uint64_t clock_now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return ns_of_time(now);
}

#endif
