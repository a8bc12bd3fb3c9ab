// Fills a small heap, then forks children that exit at once. Prints the wall nanoseconds from a
// fork to the end of the wait for its child.
// usage: forks COUNT
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCKS = 4096, BLOCK_BYTES = 256 };

static void *volatile heap[BLOCKS];

int main(int argc, char **argv) {
    long count = argc == 2 ? atol(argv[1]) : 0;
    if (count < 1) {
        fputs("usage: forks COUNT\n", stderr);
        return 2;
    }
    for (int i = 0; i < BLOCKS; i++) heap[i] = malloc(BLOCK_BYTES);
    double start_ns = clock_ns(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) _exit(0);
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0) abort();
    }
    printf("%.0f\n", (clock_ns(CLOCK_MONOTONIC) - start_ns) / (double)count);
    return 0;
}
