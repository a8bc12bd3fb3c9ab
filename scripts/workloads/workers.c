// Keeps COUNT forked workers, each of which holds 2 MiB from 16 stacks and renews a block every
// second. It prints "ready" when all have filled their heaps. At each line of input it replaces
// them all, and at the end of input it ends them.
// usage: workers COUNT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCKS = 64, BLOCK_BYTES = 32 << 10, STACKS = 16 };

static void *volatile heap[BLOCKS];

__attribute__((noinline)) static void renew(int block, int depth) {
    if (depth) {
        renew(block, depth - 1);
    } else {
        free(heap[block]);
        heap[block] = malloc(BLOCK_BYTES);
    }
    if (!heap[block]) abort();
}

static pid_t start_worker(const int *ready) {
    char sign = 0;
    pid_t worker = fork();
    if (worker < 0 || (worker && read(ready[0], &sign, 1) != 1)) abort();
    if (worker) return worker;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < BLOCKS; i++) renew(i, i % STACKS);
    if (write(ready[1], &sign, 1) != 1) abort();
    sigset_t end;
    sigemptyset(&end);
    sigaddset(&end, SIGTERM);
    for (int i = 0; sigtimedwait(&end, NULL, &(struct timespec){.tv_sec = 1}) < 0; i++)
        renew(i % BLOCKS, i % STACKS);
    _exit(0);
}

int main(int argc, char **argv) {
    size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    int ready[2];
    if (!count || pipe(ready) != 0) {
        fputs("usage: workers COUNT\n", stderr);
        return 2;
    }
    sigset_t end;
    sigemptyset(&end);
    sigaddset(&end, SIGTERM);
    sigprocmask(SIG_BLOCK, &end, NULL);
    pid_t *workers = calloc(count, sizeof *workers);
    for (int input = '\n'; input == '\n';) {
        for (size_t i = 0; i < count; i++) workers[i] = start_worker(ready);
        puts("ready");
        fflush(stdout);
        input = getchar();
        for (size_t i = 0; i < count; i++) kill(workers[i], SIGTERM);
        for (size_t i = 0; i < count; i++) waitpid(workers[i], NULL, 0);
    }
    free(workers);
    return 0;
}
