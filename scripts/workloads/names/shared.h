// A program to name, not to run. Its C has what a linker discards and folds, and compiles as C++.
#ifndef HEAPSIEVE_WORKLOADS_NAMES_SHARED_H
#define HEAPSIEVE_WORKLOADS_NAMES_SHARED_H

#include <stdio.h>
#include <stdlib.h>

#define TEN(code) code code code code code code code code code code
#define APART __attribute__((noinline))

extern void *volatile kept;

static inline void keep(size_t bytes) {
    kept = malloc(bytes);
    if (__builtin_expect(!kept, 0)) abort();
}

static inline void keep_two(size_t bytes) {
    keep(bytes);
    keep(bytes + 1);
}

void far_twin(void);
void other(int count);
void containers(int count);

#endif
