// Starts threads on stacks that are guarded as glibc 2.42 guards them, and maps other memory too.
// Then it prints a line, and waits for the end of its input.
#include "tests/hosts/host.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

enum { THREADS = 3, GUARD_INSTALL = 102 };

static pthread_barrier_t ready;

static char *map(size_t bytes, int flags) {
    char *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

static void *work(void *unused) {
    char frame[4 * MIB];
    explicit_bzero(frame, sizeof frame);
    pthread_barrier_wait(&ready);
    pause();
    return unused;
}

int main(void) {
    size_t page_bytes = (size_t)getpagesize();
    pthread_barrier_init(&ready, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        char *stack = map(8 * MIB, MAP_STACK);
        if (madvise(stack, page_bytes, GUARD_INSTALL) != 0) return puts("no guards") < 0;
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stack + page_bytes, 8 * MIB - page_bytes);
        REQUIRE(pthread_create(&thread, &attributes, work, NULL) == 0);
    }
    pthread_barrier_wait(&ready);
    memset(map(32 * MIB, 0) + 8 * MIB, 1, 20 * MIB);
    keep(memset(malloc(10 * MIB), 1, 10 * MIB));
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) continue;
    return 0;
}
