// Allocates and frees one block at the bottom of a stack of 32 different functions, and prints the
// CPU nanoseconds that a pair takes once all is warm.
// usage: deep PAIRS
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void allocate(long pairs) {
    for (long i = 0; i < pairs; i++) {
        char *volatile block = malloc(256);
        free(block);
    }
}

// The empty assembly keeps the frame: no tail call.
#define FRAME(name, callee)                                  \
    __attribute__((noinline)) static void name(long pairs) { \
        callee(pairs);                                       \
        __asm__ volatile("" ::: "memory");                   \
    }
#define FRAMES_3(name, callee) FRAME(name##a, callee) FRAME(name##b, name##a) FRAME(name, name##b)
#define FRAMES_9(name, callee) \
    FRAMES_3(name##x, callee) FRAMES_3(name##y, name##x) FRAMES_3(name, name##y)

// These 27, allocate, main, and the C library's three frames above main make 32.
FRAMES_9(inner, allocate)
FRAMES_9(middle, inner)
FRAMES_9(outer, middle)

int main(int argc, char **argv) {
    long pairs = argc == 2 ? atol(argv[1]) : 0;
    if (pairs < 1) {
        fputs("usage: deep PAIRS\n", stderr);
        return 2;
    }
    outer(1000);
    double start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    outer(pairs);
    printf("%.3f\n", (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)pairs);
    return 0;
}
