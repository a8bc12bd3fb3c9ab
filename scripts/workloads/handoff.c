// What a preloaded library adds when threads free each other's blocks. In each turn a thread
// replaces every block of a batch that its neighbour filled. All threads go through malloc and free
// at once, and then past them to glibc's own. Prints the added CPU nanoseconds a pair.
// usage: handoff PAIRS THREADS
#include "clock.h"
#include "glibc.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 4096, FILLING_TURNS = 2, MAX_THREADS = 64 };

static long turns, threads;
static pthread_barrier_t turn_ended;
static char *batches[2][MAX_THREADS][BATCH];
static double added_ns[MAX_THREADS];

#define DEFINE_TURN(name, allocate, release)                                                   \
    __attribute__((noinline, aligned(256))) static double name(char **batch, uint64_t state) { \
        pthread_barrier_wait(&turn_ended);                                                     \
        double start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);                                   \
        for (long i = 0; i < BATCH; i++) {                                                     \
            state = state * 6364136223846793005u + 1442695040888963407u;                       \
            release(batch[i]);                                                                 \
            batch[i] = allocate(16 + ((state >> 32) * 241 >> 32));                             \
            if (!batch[i]) abort();                                                            \
            *(volatile char *)batch[i] = 1;                                                    \
        }                                                                                      \
        return clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;                                   \
    }
DEFINE_TURN(through, malloc, free)
DEFINE_TURN(past, glibc_malloc, glibc_free)

static void *work(void *argument) {
    long thread = (long)argument;
    for (long turn = 0; turn < FILLING_TURNS + turns; turn++) {
        long batch = (thread + turn) % threads;
        uint64_t seed = (uint64_t)(thread << 32 | turn);
        double turn_ns = through(batches[0][batch], seed);
        turn_ns -= past(batches[1][batch], seed);
        if (turn >= FILLING_TURNS) added_ns[thread] += turn_ns;
    }
    return NULL;
}

int main(int argc, char **argv) {
    threads = argc == 3 ? atol(argv[2]) : 0;
    if (threads < 1 || threads > MAX_THREADS || (turns = atol(argv[1]) / BATCH) < 1) {
        fprintf(stderr, "usage: handoff PAIRS THREADS (at least %d pairs, at most %d threads)\n",
                BATCH, MAX_THREADS);
        return 2;
    }
    pthread_t ids[MAX_THREADS];
    long count = threads;
    pthread_barrier_init(&turn_ended, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&ids[i], NULL, work, (void *)i)) abort();
    double sum_ns = 0;
    for (long i = 0; i < count; i++) {
        pthread_join(ids[i], NULL);
        sum_ns += added_ns[i];
    }
    printf("%.4f\n", sum_ns / (double)(count * turns * BATCH));
    return 0;
}
