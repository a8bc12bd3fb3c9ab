// Keeps LIVE blocks of 64 bytes and replaces them in batches, the oldest first. Prints the CPU
// nanoseconds that one free takes; the allocations are not timed.
// usage: frees LIVE FREES
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 10000, BLOCK_BYTES = 64 };

static void fill(void **blocks, long count) {
    for (long i = 0; i < count; i++) {
        blocks[i] = malloc(BLOCK_BYTES);
        if (!blocks[i]) abort();
    }
}

static double replace_batch(void **blocks) {
    double start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < BATCH; i++) free(blocks[i]);
    double taken_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    fill(blocks, BATCH);
    return taken_ns;
}

int main(int argc, char **argv) {
    long live = argc == 3 ? atol(argv[1]) : 0, batches = argc == 3 ? atol(argv[2]) / BATCH : 0;
    if (live < BATCH || live % BATCH || batches < 1) {
        fprintf(stderr, "usage: frees LIVE FREES (multiples of %d)\n", BATCH);
        return 2;
    }
    void **blocks = calloc((size_t)live, sizeof *blocks);
    if (!blocks) abort();
    fill(blocks, live);
    double taken_ns = 0;
    for (long batch = 0; batch < batches; batch++)
        taken_ns += replace_batch(blocks + batch * BATCH % live);
    printf("%.4f\n", taken_ns / (double)(batches * BATCH));
    free(blocks);
    return 0;
}
