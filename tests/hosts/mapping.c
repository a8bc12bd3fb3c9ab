// Maps anonymous memory in every way, and leaves a known amount at each site.
#include "tests/hosts/host.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define USABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

enum { THREADS = 4, ROUNDS = 3000, KEPT_ONE_IN = 100, PAGES = 512, CHANGES = 20000 };

static char *map(void *at, size_t bytes, int protection) {
    errno = EDOM;
    char *start = mmap(at, bytes, protection, ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    REQUIRE(start != MAP_FAILED && errno == EDOM);
    return start;
}

SITE static void leave_whole(void) {
    REQUIRE(mmap64(NULL, MIB - 100, USABLE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

SITE static void leave_holed(void) {
    char *start = map(NULL, 8 * MIB, USABLE);
    REQUIRE(munmap(start, MIB) == 0 && munmap(start + 3 * MIB, MIB) == 0);
    REQUIRE(munmap(start + 7 * MIB, MIB - 1) == 0);
    REQUIRE(munmap(start + MIB + 1, MIB) == -1 && errno == EINVAL);
    REQUIRE(mmap(NULL, SIZE_MAX / 2, USABLE, ANONYMOUS, -1, 0) == MAP_FAILED && errno == ENOMEM);
}

SITE static char *leave_head(void) {
    return map(NULL, 3 * MIB, USABLE);
}

SITE static void leave_grown(char *start) {
    REQUIRE(mremap(start + MIB, 2 * MIB, 6 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
}

SITE static char *leave_covered(void) {
    return map(NULL, 10 * MIB, USABLE);
}

SITE static void leave_patch(char *start) {
    map(start + MIB, 2 * MIB, USABLE);
    int file = open("/proc/self/exe", O_RDONLY);
    char *view = mmap(start + 5 * MIB, MIB, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0);
    REQUIRE(view != MAP_FAILED && mremap(view, MIB, 2 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
}

SITE static char *leave_reserved(void) {
    return map(NULL, 1024 * MIB, PROT_NONE);
}

SITE static void leave_committed(char *start) {
    REQUIRE(mprotect(start + MIB, 4 * MIB, USABLE) == 0);
    REQUIRE(mprotect(start + 2 * MIB, MIB, PROT_NONE) == 0);
}

SITE static void leave_in_child(char *inherited) {
    REQUIRE(munmap(inherited, MIB) == 0);
    map(NULL, 9 * MIB, USABLE);
}

static void every_way(void) {
    leave_whole();
    leave_holed();
    char *head = leave_head();
    leave_grown(head);
    leave_patch(leave_covered());
    leave_committed(leave_reserved());
    for (int i = 0; i < 8; i++) keep(malloc(16 * MIB));
    if (fork() == 0) {
        leave_in_child(head);
        exit(0);
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
}

// Each thread is often handed the addresses that another has just unmapped.
SITE static void *race(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        char *start = map(NULL, MIB, USABLE);
        if (i % KEPT_ONE_IN) REQUIRE(munmap(start, MIB) == 0);
    }
    return unused;
}

// Prints the bytes that are usable in the end.
SITE static void shuffle(void) {
    size_t page_bytes = (size_t)getpagesize(), usable = 0;
    char *start = map(NULL, PAGES * page_bytes, PROT_NONE), is_usable[PAGES] = {0};
    unsigned seed = 1;
    for (int i = 0; i < CHANGES; i++) {
        size_t pages = 1 + (size_t)rand_r(&seed) % 24, first = rand_r(&seed) % (PAGES - pages);
        int protection = rand_r(&seed) % 2 ? USABLE : PROT_NONE;
        if (rand_r(&seed) % 2)
            map(start + first * page_bytes, pages * page_bytes, protection);
        else
            REQUIRE(mprotect(start + first * page_bytes, pages * page_bytes, protection) == 0);
        memset(is_usable + first, protection == USABLE, pages);
    }
    for (size_t i = 0; i < PAGES; i++) usable += is_usable[i] ? page_bytes : 0;
    printf("%zu\n", usable);
}

SITE static char *map_early(void) {
    return map(NULL, 20 * MIB, USABLE);
}

SITE static char *map_burst(void) {
    return map(NULL, 50 * MIB, USABLE);
}

SITE static void map_late(void) {
    map(NULL, 40 * MIB, USABLE);
}

// The peak is 2 times 50 MiB of the burst, 15 MiB that are left of the early range, and 1 MiB that
// stays.
static void rise_and_fall(void) {
    leave_whole();
    leave_reserved();
    char *early = map_early(), *bursts[2];
    REQUIRE(munmap(early + 5 * MIB, 5 * MIB) == 0);
    for (int i = 0; i < 2; i++) bursts[i] = map_burst();
    for (int i = 0; i < 2; i++) REQUIRE(munmap(bursts[i], 50 * MIB) == 0);
    REQUIRE(munmap(early, 20 * MIB) == 0);
    map_late();
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "every") == 0) every_way();
    if (strcmp(argv[1], "peak") == 0) rise_and_fall();
    if (strcmp(argv[1], "shuffle") == 0) shuffle();
    if (strcmp(argv[1], "many") == 0)
        for (int i = 0; i < ROUNDS; i++) map(NULL, 1, USABLE);
    if (strcmp(argv[1], "race") == 0) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            REQUIRE(pthread_create(&threads[i], NULL, race, NULL) == 0);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    }
    return 0;
}
