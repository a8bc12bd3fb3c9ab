// Prints its pid. Then, for each byte of input, one of its workers keeps a batch of blocks and
// prints a byte. Each worker does one batch of every round, from stacks that are new.
#include "tests/hosts/modes.h"
#include "tests/stalls/counts.h"

#include <semaphore.h>

static sem_t starts[WORKERS];

SITE static void batch(int depth) {
    if (depth) {
        batch(depth - 1);
        return;
    }
    for (int i = 0; i < BATCH_BLOCKS; i++) {
        free(malloc(SMALL_BYTES));
        keep(malloc(SMALL_BYTES));
    }
}

static void *work(void *start) {
    for (int round = 0; sem_wait(start) == 0; round++) {
        batch((round * WORKERS + (int)((sem_t *)start - starts)) % 64);
        REQUIRE(write(STDOUT_FILENO, ".", 1) == 1);
    }
    return NULL;
}

int main(void) {
    for (int i = 0; i < WORKERS; i++) {
        REQUIRE(sem_init(&starts[i], 0, 0) == 0);
        start_thread(work, &starts[i], 0);
    }
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    char byte;
    for (int i = 0; read(STDIN_FILENO, &byte, 1) == 1; i++) sem_post(&starts[i % WORKERS]);
    return 0;
}
