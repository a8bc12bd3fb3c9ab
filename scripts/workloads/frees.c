// What a preloaded library adds to free, found within one process. It keeps LIVE blocks of 64 bytes
// from malloc, and as many that go past it to glibc's own, and replaces a batch of each by turns,
// the oldest first. Prints the added CPU nanoseconds a free; the allocations are not timed.
// usage: frees LIVE FREES
#include "clock.h"
#include "glibc.h"

#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 10000, BLOCK_BYTES = 64 };

static void fill(void **blocks, void *allocate(size_t bytes)) {
    for (long i = 0; i < BATCH; i++) {
        blocks[i] = allocate(BLOCK_BYTES);
        if (!blocks[i]) abort();
    }
}

#define DEFINE_TURN(name, allocate, release)                                    \
    __attribute__((noinline, aligned(256))) static double name(void **blocks) { \
        double start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);                    \
        for (long i = 0; i < BATCH; i++) release(blocks[i]);                    \
        double taken_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;         \
        fill(blocks, allocate);                                                 \
        return taken_ns;                                                        \
    }
DEFINE_TURN(through, malloc, free)
DEFINE_TURN(past, glibc_malloc, glibc_free)

int main(int argc, char **argv) {
    long live = argc == 3 ? atol(argv[1]) : 0, batches = argc == 3 ? atol(argv[2]) / BATCH : 0;
    if (live < BATCH || live % BATCH || batches < 1) {
        fprintf(stderr, "usage: frees LIVE FREES (multiples of %d)\n", BATCH);
        return 2;
    }
    void **blocks = calloc(2 * (size_t)live, sizeof *blocks);
    if (!blocks) abort();
    for (long at = 0; at < live; at += BATCH) {
        fill(blocks + at, malloc);
        fill(blocks + live + at, glibc_malloc);
    }
    double added_ns = 0;
    for (long batch = 0; batch < batches; batch++) {
        added_ns += through(blocks + batch * BATCH % live);
        added_ns -= past(blocks + live + batch * BATCH % live);
    }
    printf("%.4f\n", added_ns / (double)(batches * BATCH));
    free(blocks);
    return 0;
}
