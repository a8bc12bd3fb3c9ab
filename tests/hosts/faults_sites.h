// As many different stacks as a host wants, so that its profile has to grow.
#ifndef HEAPSIEVE_TESTS_HOSTS_FAULTS_SITES_H
#define HEAPSIEVE_TESTS_HOSTS_FAULTS_SITES_H

#include "tests/faults/script.h"
#include "tests/hosts/host.h"

// Each bit of the number picks one of two calls.
SITE static void *allocate_at(unsigned site);

SITE static void *by_zero(unsigned site) {
    return allocate_at(site);
}

SITE static void *by_one(unsigned site) {
    return allocate_at(site);
}

SITE static void *allocate_at(unsigned site) {
    return !site ? malloc(BLOCK_BYTES) : (site % 2 ? by_one : by_zero)(site / 2);
}

static inline void keep_blocks(unsigned first_site, unsigned count) {
    for (unsigned i = 0; i < count; i++) keep(allocate_at(first_site + i));
}

#endif
