// What a preloaded library adds to churn.c's loop, found within one process: each thread takes
// short turns through malloc and free, and past them to glibc's own. Prints the added CPU
// nanoseconds a pair.
// usage: turns PAIRS THREADS SLOTS
#include "clock.h"
#include "glibc.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SLOTS = 4096, TURN_PAIRS = 10000, MAX_THREADS = 256 };

static long turns;
static uint64_t slot_count;
static pthread_barrier_t start;

struct worker {
    _Alignas(64) uint64_t state;
    double added_ns;
};

#define DEFINE_TURN(name, allocate, release)                                                   \
    __attribute__((noinline, aligned(256))) static double name(char **slots, uint64_t state) { \
        double start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);                                   \
        for (long i = 0; i < TURN_PAIRS; i++) {                                                \
            state = state * 6364136223846793005u + 1442695040888963407u;                       \
            size_t slot = (state >> 52) * slot_count >> 12;                                    \
            release(slots[slot]);                                                              \
            slots[slot] = allocate(16 + (((state >> 20) & 0xffffffff) * 241 >> 32));           \
            if (!slots[slot]) abort();                                                         \
            *(volatile char *)slots[slot] = 1;                                                 \
        }                                                                                      \
        return clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;                                   \
    }
DEFINE_TURN(through, malloc, free)
DEFINE_TURN(past, glibc_malloc, glibc_free)

static void *work(void *argument) {
    struct worker *worker = argument;
    char *slots[2][MAX_SLOTS] = {0};
    pthread_barrier_wait(&start);
    for (long turn = -2; turn < turns; turn++) { // the first two fill the heap
        double added_ns = through(slots[0], ++worker->state);
        added_ns -= past(slots[1], ++worker->state);
        if (turn >= 0) worker->added_ns += added_ns;
    }
    return NULL;
}

int main(int argc, char **argv) {
    long threads = argc == 4 ? atol(argv[2]) : 0;
    if (threads < 1 || threads > MAX_THREADS || (turns = atol(argv[1]) / TURN_PAIRS) < 1 ||
        (slot_count = (uint64_t)atol(argv[3])) - 1 >= MAX_SLOTS) {
        fprintf(stderr, "usage: turns PAIRS THREADS SLOTS (at least %d pairs, at most %d slots)\n",
                TURN_PAIRS, MAX_SLOTS);
        return 2;
    }
    static struct worker workers[MAX_THREADS];
    pthread_t ids[MAX_THREADS];
    pthread_barrier_init(&start, NULL, (unsigned)threads);
    for (long i = 0; i < threads; i++) {
        workers[i].state = (uint64_t)i << 32;
        if (pthread_create(&ids[i], NULL, work, &workers[i])) abort();
    }
    double added_ns = 0;
    for (long i = 0; i < threads; i++) {
        pthread_join(ids[i], NULL);
        added_ns += workers[i].added_ns;
    }
    printf("%.4f\n", added_ns / (double)(threads * turns * TURN_PAIRS));
    return 0;
}
