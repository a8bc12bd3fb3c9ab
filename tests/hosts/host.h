// What the programs that tests profile have in common.
#ifndef HEAPSIEVE_TESTS_HOSTS_HOST_H
#define HEAPSIEVE_TESTS_HOSTS_HOST_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A function that stays on the stack under its own name: never inlined, cloned, merged with its
// twin or left by a tail call.
#ifdef __clang__
#define SITE __attribute__((noinline, disable_tail_calls))
#else
#define SITE __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define REQUIRE(condition)                                                          \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            exit(99);                                                               \
        }                                                                           \
    } while (0)

// Leaks a block on purpose.
static inline void keep(void *block) {
    static void *volatile kept;
    REQUIRE(block);
    __atomic_store_n(&kept, block, __ATOMIC_RELAXED);
}

#endif
