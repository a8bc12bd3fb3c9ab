// Fills a cache of 32 MiB. Then it obeys one order a line from the standard input, and answers each
// when it is done, with the pid of any new child:
//     k   keep 1,000 new blocks of 1,000 bytes
//     r   replace the oldest 1,000 blocks of the cache
//     f   fork a worker, which keeps blocks likewise and lives as long as the input does
//     t   the same, and trace the worker, as a debugger would
#include "tests/hosts/host.h"

#include <poll.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { BATCH = 1000, BLOCK_BYTES = 1000, CACHED = (32 << 20) / 1008 };

static void *volatile cache[CACHED], *volatile kept;

SITE static void keep_blocks(void) {
    for (int i = 0; i < BATCH; i++) {
        void **block = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
        *block = kept;
        kept = block;
    }
}

SITE static void replace_blocks(int count) {
    static int next;
    for (int i = 0; i < count; i++, next = (next + 1) % CACHED) {
        free(cache[next]);
        cache[next] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
    }
}

static pid_t fork_worker(void) {
    int ready[2];
    char byte;
    REQUIRE(pipe(ready) == 0);
    pid_t pid = fork();
    if (!pid) keep_blocks();
    close(ready[1]);
    if (!pid) {
        poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1);
        _exit(0);
    }
    REQUIRE(read(ready[0], &byte, 1) == 0);
    close(ready[0]);
    return pid;
}

int main(void) {
    replace_blocks(CACHED);
    for (char order[8]; fgets(order, sizeof order, stdin);) {
        if (*order == 'k') keep_blocks();
        if (*order == 'r') replace_blocks(BATCH);
        pid_t pid = *order == 'f' || *order == 't' ? fork_worker() : 0;
        if (*order == 't') REQUIRE(ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0);
        printf("%d\n", (int)pid);
        fflush(stdout);
    }
}
