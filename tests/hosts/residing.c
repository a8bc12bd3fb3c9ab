// Makes memory resident in one way after another. usage: residing WORD...
//     heap     allocates 4 MiB and keeps it
//     map      maps 96 MiB, as an allocator that is linked in does
//     unmap    unmaps that
//     static   fills an array of 96 MiB
//     file     reads a file of 96 MiB through a mapping, and unmaps it
//     tiny     keeps two million blocks of one byte
//     freed    allocates 96 MiB and frees it, but for a block that keeps it from the system
//     arenas   has eight threads do so with 12 MiB, one after another
//     fork     goes on in a child, while the parent waits
//     wait     prints a line and waits for the end of its input
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 96 << 20, BLOCK_BYTES = 4000, THREADS = 8, PAGE_BYTES = 4096 };

static char array[BYTES];
static sem_t turn_over;

SITE static void *map_arena(void) {
    void *arena = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(arena != MAP_FAILED);
    return memset(arena, 1, BYTES);
}

static void read_mapped_file(void) {
    int file = open("sparse", O_RDWR | O_CREAT, 0600);
    REQUIRE(file >= 0 && ftruncate(file, BYTES) == 0 && unlink("sparse") == 0);
    volatile char *bytes = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE, file, 0);
    REQUIRE(bytes != MAP_FAILED);
    for (size_t i = 0; i < BYTES; i += PAGE_BYTES) (void)bytes[i];
    REQUIRE(munmap((void *)bytes, BYTES) == 0 && close(file) == 0);
}

static void leave_free(size_t bytes) {
    void **list = NULL;
    for (size_t i = 0; i < bytes / BLOCK_BYTES; i++) {
        void **block = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
        *block = (void *)list;
        list = block;
    }
    keep(malloc(BLOCK_BYTES));
    for (void **next; list; list = next) {
        next = *list;
        free((void *)list);
    }
}

static void *fill_arena(void *unused) {
    leave_free(BYTES / THREADS);
    sem_post(&turn_over);
    pause();
    return unused;
}

static void fill_arenas(void) {
    sem_init(&turn_over, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, fill_arena, NULL) == 0 && sem_wait(&turn_over) == 0);
    }
}

int main(int argc, char **argv) {
    void *arena = NULL;
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (strcmp(*word, "heap") == 0) keep(memset(malloc(4 << 20), 1, 4 << 20));
        if (strcmp(*word, "map") == 0) arena = map_arena();
        if (strcmp(*word, "unmap") == 0) REQUIRE(munmap(arena, BYTES) == 0);
        if (strcmp(*word, "static") == 0) keep(memset(array, 1, BYTES));
        if (strcmp(*word, "file") == 0) read_mapped_file();
        for (int i = 0; strcmp(*word, "tiny") == 0 && i < 2000000; i++) keep(malloc(1));
        if (strcmp(*word, "freed") == 0) leave_free(BYTES);
        if (strcmp(*word, "arenas") == 0) fill_arenas();
        if (strcmp(*word, "fork") == 0 && fork()) return wait(NULL) < 0;
        if (strcmp(*word, "wait") == 0)
            REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &(char){0}, 1) == 0);
    }
    return 0;
}
