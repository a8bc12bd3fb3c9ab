// A process to attach to. Each thread allocates between short sleeps, and times every round.
// usage: attached THREADS
// It answers each byte of input with a line:
//   p  the longest round of any thread since the last p, in nanoseconds: by the clock, and less the
//      thread's own waits for a processor
//   c  the instructions, and then the nanoseconds, of a malloc and its free
#include "clock.h"
#include "tests/hosts/host.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

enum {
    SLEEP_NS = 200000,
    TRAP_FLAG = 0x100,
    BATCHES = 9,
    STEPPED_PAIRS = 50,
    TIMED_PAIRS = 200000,
    MOST_THREADS = 64
};

static struct { _Atomic double clock_ns, unqueued_ns; } longest[MOST_THREADS];
static volatile long steps;

static void allocate(int pairs) {
    for (int i = 0; i < pairs; i++) {
        void *volatile block = malloc(100);
        free(block);
    }
}

// A sample may block signals, and a step would then be fatal. So a system call spoils the batch.
static void on_step(int number, siginfo_t *details, void *context) {
    (void)number, (void)details, (void)context;
    steps++;
#ifdef __x86_64__
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((void *)registers[REG_RIP], "\x0f\x05", 2) != 0) return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    steps = INT_MAX;
#endif
}

// No tracer can count here, since it would keep the command out. So the thread sets its own trap
// flag.
__attribute__((noinline)) static void set_stepping(long flag) {
    (void)flag;
#ifdef __x86_64__
    __asm__ volatile("pushfq; andq %0, (%%rsp); orq %1, (%%rsp); popfq" ::"i"(~TRAP_FLAG), "r"(flag)
                     : "memory", "cc");
#endif
}

static long steps_of(int pairs) {
    steps = 0;
    set_stepping(TRAP_FLAG);
    allocate(pairs);
    set_stepping(0);
    return steps;
}

// The least of the batches: one with no sample in its steps, or with least noise in its time.
static void print_cost(void) {
    long fewest = 0;
    double least_ns = 0;
    for (int i = 0; i < BATCHES; i++) {
        double start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        allocate(TIMED_PAIRS);
        double time_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
        long count = steps_of(STEPPED_PAIRS);
        if (!i || time_ns < least_ns) least_ns = time_ns;
        if (!i || count < fewest) fewest = count;
    }
    printf("%.2f %.2f\n", (double)fewest / STEPPED_PAIRS, least_ns / TIMED_PAIRS);
}

static void print_longest(void) {
    double most_ns = 0, most_unqueued_ns = 0;
    for (int i = 0; i < MOST_THREADS; i++) {
        if (longest[i].clock_ns > most_ns) most_ns = longest[i].clock_ns;
        if (longest[i].unqueued_ns > most_unqueued_ns) most_unqueued_ns = longest[i].unqueued_ns;
        longest[i].clock_ns = longest[i].unqueued_ns = 0;
    }
    printf("%.0f %.0f\n", most_ns, most_unqueued_ns);
}

static void answer(void) {
    char question;
    if (read(STDIN_FILENO, &question, 1) != 1) exit(0);
    (question == 'c' ? print_cost : print_longest)();
    fflush(stdout);
}

static void *time_rounds(void *number) {
    size_t index = (size_t)number;
    int schedstat = open_schedstat();
    struct pollfd input = {.fd = index ? -1 : STDIN_FILENO, .events = POLLIN};
    for (double last_ns = clock_ns(CLOCK_MONOTONIC), last_queued_ns = queued_ns(schedstat);;) {
        allocate(10);
        bool is_asked = ppoll(&input, 1, &(struct timespec){.tv_nsec = SLEEP_NS}, NULL) > 0;
        double now_queued_ns = queued_ns(schedstat), now_ns = clock_ns(CLOCK_MONOTONIC);
        double round_ns = now_ns - last_ns, unqueued_ns = round_ns - now_queued_ns + last_queued_ns;
        if (round_ns > longest[index].clock_ns) longest[index].clock_ns = round_ns;
        if (unqueued_ns > longest[index].unqueued_ns) longest[index].unqueued_ns = unqueued_ns;
        last_ns = now_ns, last_queued_ns = now_queued_ns;
        if (is_asked) answer();
    }
    return NULL;
}

int main(int argc, char **argv) {
    size_t threads = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS) {
        fputs("usage: attached THREADS\n", stderr);
        return 2;
    }
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    pthread_t thread;
    for (size_t i = 1; i < threads; i++)
        REQUIRE(pthread_create(&thread, NULL, time_rounds, (void *)i) == 0);
    time_rounds(NULL);
}
