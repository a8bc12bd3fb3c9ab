// For a trace of loads and stores. Two threads take turns to allocate and free a block at one site,
// and store to a mark before each call and after the last. Prints the address of the marks, and the
// bounds of heapsieve's code.
// usage: traced PAIRS
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 2, BLOCK_BYTES = 1000 };
enum { MALLOC, FREE, OUTSIDE, MARKS };

static volatile char marks[THREADS][MARKS];
static sem_t may_go[THREADS];
static long pairs;

static void *work(void *argument) {
    long thread = (long)argument;
    for (long i = 0; i < pairs; i++) {
        while (sem_wait(&may_go[thread])) continue;
        marks[thread][MALLOC] = 1;
        void *volatile block = malloc(BLOCK_BYTES);
        marks[thread][FREE] = 1;
        free(block);
        marks[thread][OUTSIDE] = 1;
        sem_post(&may_go[(thread + 1) % THREADS]);
    }
    return NULL;
}

static int print_code(struct dl_phdr_info *module, size_t bytes, void *data) {
    (void)bytes, (void)data;
    if (!strstr(module->dlpi_name, "libheapsieve")) return 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            printf("%lu %lu\n", start, start + segment->p_memsz);
    }
    return 1;
}

int main(int argc, char **argv) {
    if (argc != 2 || (pairs = atol(argv[1])) < 1) {
        fputs("usage: traced PAIRS\n", stderr);
        return 2;
    }
    printf("%lu\n", (uintptr_t)marks);
    dl_iterate_phdr(print_code, NULL);
    pthread_t ids[THREADS];
    for (long i = 0; i < THREADS; i++) sem_init(&may_go[i], 0, i == 0);
    for (long i = 0; i < THREADS; i++)
        if (pthread_create(&ids[i], NULL, work, (void *)i)) abort();
    for (long i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
    return 0;
}
