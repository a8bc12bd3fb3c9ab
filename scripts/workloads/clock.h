// The clock of the workloads that time themselves.
#ifndef HEAPSIEVE_WORKLOADS_CLOCK_H
#define HEAPSIEVE_WORKLOADS_CLOCK_H

#include <time.h>

static inline double clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

#endif
