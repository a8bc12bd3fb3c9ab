// leaks_shapes SHAPE: leaks 50 MB or more in one way, or is healthy in a way that looks like a
// leak. Then it prints its pid, and exits when its input ends.
#include "tests/hosts/host.h"

#include <malloc.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TICKS = 100, TICK_NS = 30000000, BUFFERS = 40, ENTRIES = 4096, ENTRY_BYTES = 8192 };

static void *buffers[BUFFERS], *cache[ENTRIES];

SITE static void tick(void) {
    static struct timespec due;
    if (!due.tv_sec) clock_gettime(CLOCK_MONOTONIC, &due);
    for (int i = 0; i < 100; i++) free(malloc(500));
    due.tv_sec += (due.tv_nsec + TICK_NS) / 1000000000;
    due.tv_nsec = (due.tv_nsec + TICK_NS) % 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

SITE static void grow_buffers(size_t bytes) {
    for (int i = 0; i < BUFFERS; i++) REQUIRE(buffers[i] = realloc(buffers[i], bytes));
}

SITE static void lose(int blocks, size_t bytes) {
    for (int i = 0; i < blocks; i++) keep(malloc(bytes));
}

SITE static void first_caller(void) {
    lose(600, 1000);
}

SITE static void second_caller(void) {
    lose(200, 1000);
}

SITE static void map(int sharing) {
    void *start = mmap(NULL, 1 << 20, PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED);
    memset(start, 1, 1 << 20);
}

// Each block has a mapping of its own, which goes when it is freed.
SITE static void load(void) {
    for (int i = 0; i < TICKS; i++) {
        REQUIRE(cache[i] = malloc(1 << 20));
        memset(cache[i], 1, 1 << 20);
    }
}

// Forks a child that maps memory, never allocates, and ends with the input.
static void start_mute_child(void) {
    int ready[2];
    char byte = 0;
    REQUIRE(pipe(ready) == 0);
    if (fork()) {
        REQUIRE(read(ready[0], &byte, 1) == 1);
        return;
    }
    for (int i = 0; i < 8; i++) map(MAP_PRIVATE);
    REQUIRE(write(ready[1], &byte, 1) == 1);
    while (read(STDIN_FILENO, &byte, 1) > 0) {
    }
    _exit(0);
}

// Each block is cut down once the next lies behind it, which leaves a gap too small for another.
SITE static void fragment(void) {
    static void *previous;
    for (int i = 0; i < 10; i++) {
        void *block = malloc(60000);
        REQUIRE(block);
        memset(block, 1, 60000);
        if (previous) keep(realloc(previous, 1));
        previous = block;
    }
}

SITE static void put(int key) {
    free(cache[key]);
    cache[key] = malloc(ENTRY_BYTES);
}

SITE static void warm(bool has_own_line) {
    for (int key = 0; key < ENTRIES; key++)
        if (has_own_line)
            cache[key] = malloc(ENTRY_BYTES);
        else
            put(key);
}

SITE static void handle(void) {
    static unsigned short state[3];
    for (int i = 0; i < 60; i++) put((int)(nrand48(state) % ENTRIES));
}

#define IS(name) (strcmp(shape, name) == 0)

static void work(const char *shape, int t) {
    if (IS("buffers")) grow_buffers((size_t)t * 25000);
    if (IS("blocks") && t % 10 == 5) lose(1, 8 << 20);
    if (IS("early") && t < 6) lose(10000, 1000);
    if (IS("idle") || IS("worker")) lose(800, 1000);
    if (IS("callers")) first_caller(), second_caller();
    if (IS("mapped") || IS("masked")) map(MAP_PRIVATE);
    if (IS("shared")) map(MAP_SHARED);
    if (IS("masked")) free(cache[TICKS - t]);
    if (IS("touched")) memset((char *)buffers[0] + (size_t)(t - 1) * 500000, 1, 500000);
    if (IS("fragments")) fragment();
    if (IS("cache") || IS("handover")) handle();
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    const char *shape = argv[1];
    pid_t first = getpid();
    if (IS("worker") && fork()) {
        while (!waitpid(-1, NULL, WNOHANG)) tick();
        return 0;
    }
    if (IS("cache") || IS("handover")) warm(IS("handover"));
    if (IS("masked")) {
        REQUIRE(mallopt(M_MMAP_THRESHOLD, 1 << 19));
        load();
    }
    if (IS("touched")) REQUIRE(buffers[0] = malloc((size_t)TICKS * 500000));
    if (IS("mute")) start_mute_child();
    for (int t = 1; t <= TICKS; t++, tick()) work(shape, t);
    for (int t = 0; IS("idle") && t < TICKS; t++) tick();
    for (int t = 0; IS("quiet") && t < TICKS * 2 / 3; t++, usleep(TICK_NS / 1000)) map(MAP_PRIVATE);
    dprintf(STDOUT_FILENO, "%d\n", first);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    return 0;
}
