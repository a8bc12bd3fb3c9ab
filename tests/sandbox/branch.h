// Work with a known sum, from enough stacks to make a profile grow.
#ifndef HEAPSIEVE_TESTS_SANDBOX_BRANCH_H
#define HEAPSIEVE_TESTS_SANDBOX_BRANCH_H

#include "tests/hosts/host.h"

enum {
    LEVELS = 9,
    STACKS = (2 << LEVELS) - 1,
    FREED_BYTES = 50000,
    KEPT_BYTES = 100,
    BRANCH_BYTES = STACKS * (FREED_BYTES + KEPT_BYTES)
};

__attribute__((unused)) SITE static void branch(int levels) {
    for (volatile int i = 0; i < 2; i++) {
        void *block = malloc(i ? KEPT_BYTES : FREED_BYTES);
        (i ? keep : free)(block);
    }
    if (!levels) return;
    branch(levels - 1);
    branch(levels - 1);
}

#endif
