// Fills a cache of 32 MiB. Then it obeys one order a line from the standard input, and answers each
// when it is done, with the pid of any new child:
//     k   keep 1,000 new blocks of 1,000 bytes
//     r   replace the oldest 1,000 blocks of the cache
//     p   allocate 1,000 blocks of 10,000 bytes, and free them through a pointer that was copied
//     early l   answer with the count of modules that the loader lists under /proc f   fork a
//     worker, which keeps blocks likewise and lives as long as the input does t   the same, and
//     trace the worker, as a debugger would
#include "tests/hosts/host.h"

#include <link.h>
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

static void (*volatile copied_free)(void *);

// Each round's blocks lie at other addresses, as in a heap that is in use.
SITE static void pass_blocks(void) {
    static size_t round;
    void *volatile blocks[BATCH], *volatile shift = malloc(2000 + 16 * (++round % 25));
    for (int i = 0; i < BATCH; i++) blocks[i] = malloc(10 * BLOCK_BYTES);
    for (int i = 0; i < BATCH; i++) copied_free(blocks[i]);
    free(shift);
}

static int count_proc_modules(void) {
    int count = 0;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        count += !strncmp(map->l_name, "/proc/", 6);
    return count;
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
    copied_free = free;
    replace_blocks(CACHED);
    for (char order[8]; fgets(order, sizeof order, stdin);) {
        if (*order == 'k') keep_blocks();
        if (*order == 'r') replace_blocks(BATCH);
        if (*order == 'p') pass_blocks();
        pid_t pid = *order == 'f' || *order == 't' ? fork_worker() : 0;
        if (*order == 't') REQUIRE(ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0);
        printf("%d\n", *order == 'l' ? count_proc_modules() : (int)pid);
        fflush(stdout);
    }
}
