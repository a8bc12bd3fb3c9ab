// Three threads time each malloc and free, less any wait for a processor. If SUSPEND is 1, a fourth
// is suspended inside heapsieve as they begin. Prints, in nanoseconds, the longest call of all, the
// longest of the other two threads, and the 99.99th percentile.
// usage: longest BURSTS SUSPEND
#include "clock.h"
#include "tests/stalls/suspend.h"

enum {
    THREADS = 3,
    BURST_BLOCKS = 50,
    BURST_CALLS = 2 * BURST_BLOCKS,
    MOST_BLOCK_BYTES = 4096,
    PAUSE_US = 200,
    SUSPENSION_US = 100000,
    SLOW_NS = 50000
};

static size_t calls; // of each thread
static pthread_barrier_t start;

static void time_burst(double *times_ns, int schedstat, unsigned *seed) {
    void *volatile blocks[BURST_BLOCKS];
    double queued_before_ns = queued_ns(schedstat);
    for (int i = 0; i < BURST_CALLS; i++) {
        size_t bytes = (size_t)rand_r(seed) % MOST_BLOCK_BYTES + 1;
        double start_ns = clock_ns(CLOCK_MONOTONIC);
        if (i < BURST_BLOCKS)
            blocks[i] = malloc(bytes);
        else
            free(blocks[i - BURST_BLOCKS]);
        times_ns[i] = clock_ns(CLOCK_MONOTONIC) - start_ns;
        if (times_ns[i] < SLOW_NS) continue;
        double lost_ns = queued_ns(schedstat) - queued_before_ns;
        queued_before_ns += lost_ns;
        times_ns[i] = lost_ns < times_ns[i] ? times_ns[i] - lost_ns : 0;
    }
}

// The first burst sets up the thread's heap, and its times are overwritten.
static void *time_calls(void *times_ns) {
    unsigned seed = 1;
    int schedstat = open_schedstat();
    time_burst(times_ns, schedstat, &seed);
    pthread_barrier_wait(&start);
    pthread_barrier_wait(&start);
    for (size_t done = 0; done < calls; done += BURST_CALLS) {
        time_burst((double *)times_ns + done, schedstat, &seed);
        usleep(PAUSE_US);
    }
    return NULL;
}

static int longer_first(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static void print_longest(double *times_ns) {
    double longest_ns[THREADS] = {0};
    for (size_t i = 0; i < THREADS * calls; i++)
        if (times_ns[i] > longest_ns[i / calls]) longest_ns[i / calls] = times_ns[i];
    qsort(longest_ns, THREADS, sizeof *longest_ns, longer_first);
    qsort(times_ns, THREADS * calls, sizeof *times_ns, longer_first);
    printf("%.0f %.0f %.0f\n", longest_ns[0], longest_ns[1], times_ns[THREADS * calls / 10000]);
}

int main(int argc, char **argv) {
    if (argc != 3 || atol(argv[1]) < 1) {
        fputs("usage: longest BURSTS SUSPEND\n", stderr);
        return 2;
    }
    bool suspends = atoi(argv[2]);
    calls = (size_t)atol(argv[1]) * BURST_CALLS;
    double *times_ns = mmap(NULL, THREADS * calls * sizeof *times_ns, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    pthread_t threads[THREADS];
    REQUIRE(times_ns != MAP_FAILED && pthread_barrier_init(&start, NULL, THREADS + 1) == 0);
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, time_calls, times_ns + i * calls) == 0);
    pthread_barrier_wait(&start);
    if (suspends) suspend();
    pthread_barrier_wait(&start);
    if (suspends) {
        usleep(SUSPENSION_US);
        resume();
    }
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    print_longest(times_ns);
    return 0;
}
