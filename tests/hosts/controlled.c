// Has its threads obey one order a line from the standard input, and answers each when it is done:
//     a, b, c   allocate in first, second or third, and keep the blocks
//     f         free what the latest `a` allocated
//     s         allocate and free enough to pass a safepoint
//     k         fork a child that allocates in third
#include "tests/hosts/controlled.h"

#include "tests/hosts/host.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static char order[8];

SITE static void first(void **blocks) {
    for (int i = 0; i < BLOCKS; i++) blocks[i] = malloc(BLOCK_BYTES);
}

SITE static void second(void) {
    for (int i = 0; i < BLOCKS; i++) keep(malloc(BLOCK_BYTES));
}

SITE static void third(void) {
    for (int i = 0; i < BLOCKS; i++) keep(malloc(BLOCK_BYTES));
}

SITE static void churn(void) {
    for (int i = 0; i < 300; i++) free(malloc(1024));
}

static void *work(void *unused) {
    void *blocks[BLOCKS] = {0};
    pthread_setname_np(pthread_self(), "worker");
    for (;;) {
        pthread_barrier_wait(&barrier);
        if (!*order) return unused;
        if (*order == 'a') first(blocks);
        if (*order == 'b') second();
        if (*order == 'c') third();
        if (*order == 's') churn();
        for (int i = 0; *order == 'f' && i < BLOCKS; i++) free(blocks[i]);
        pthread_barrier_wait(&barrier);
    }
}

static void fork_child(void) {
    if (fork() == 0) {
        third();
        exit(0);
    }
    REQUIRE(wait(NULL) > 0);
}

int main(void) {
    pthread_t threads[WORKERS];
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++) REQUIRE(pthread_create(&threads[i], NULL, work, NULL) == 0);
    while (fgets(order, sizeof order, stdin)) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        if (*order == 'k') fork_child();
        REQUIRE(write(STDOUT_FILENO, "done\n", 5) == 5);
    }
    *order = '\0';
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
    return 0;
}
