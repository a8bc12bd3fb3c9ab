// The clocks of the workloads that time themselves.
#ifndef HEAPSIEVE_WORKLOADS_CLOCK_H
#define HEAPSIEVE_WORKLOADS_CLOCK_H

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline double clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline int open_schedstat(void) {
    return open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
}

// How long the thread has been ready to run, with no processor. Zero if the kernel does not say.
static inline double queued_ns(int schedstat) {
    char text[64] = {0};
    const char *second = pread(schedstat, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? (double)strtoull(second, NULL, 10) : 0;
}

#endif
