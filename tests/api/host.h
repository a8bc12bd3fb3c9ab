// The scenarios that test_api runs. Each checks itself, and exits with 99 if something is not so.
#ifndef HEAPSIEVE_TESTS_API_HOST_H
#define HEAPSIEVE_TESTS_API_HOST_H

#include "preload/heapsieve.h"
#include "tests/hosts/host.h"

#include <pthread.h>
#include <stdbool.h>

typedef void scenario(void);
scenario fates, thinning, deferred, busy_callbacks, in_flight, forks, races;
scenario observer, sequence, inspectors;

#define ADD(counter, amount) __atomic_add_fetch(&(counter), (amount), __ATOMIC_RELAXED)

static inline struct heapsieve_stats stats_now(void) {
    struct heapsieve_stats stats;
    REQUIRE(heapsieve_read_stats(&stats) == 0);
    return stats;
}

static inline int64_t add(struct heapsieve_listener listener) {
    int64_t id = heapsieve_add_listener(&listener);
    REQUIRE(id > 0);
    return id;
}

static inline void churn(int blocks, size_t bytes) {
    while (blocks--) free(malloc(bytes));
}

#endif
