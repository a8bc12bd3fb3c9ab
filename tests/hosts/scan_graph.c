// Builds the graph of scan_graph.h on the heap, prints the truth as JSON, and waits for its input
// to end. Its roots are four globals, and the stacks and thread-local storage of two threads.
// usage: scan_graph SEED
#include "tests/hosts/scan_graph.h"

#include "tests/hosts/host.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GLOBALS = 4, BLOCKS = 3000, STALE = 200, STACK_BYTES = 1 << 20 };
typedef char *volatile slot;

slot global_0[SLOTS], global_1[SLOTS], global_2[SLOTS], global_3[SLOTS];
static __thread slot thread_slots[SLOTS];
static slot *roots[ROOTS] = {global_0, global_1, global_2, global_3};
static struct model model;
static slot blocks[BLOCKS], stale[STALE];
static sem_t started;

SITE static void *hold(void *own_roots) {
    slot stack_slots[SLOTS] = {0};
    ((slot **)own_roots)[0] = thread_slots;
    ((slot **)own_roots)[2] = stack_slots;
    sem_post(&started);
    pause();
    return NULL;
}

static void allocate(void) {
    for (int i = 0, freed = 0; i < model.count; i++) {
        int bytes = model.sizes[i];
        blocks[i] = calloc(1, (size_t)bytes);
        REQUIRE(malloc_usable_size(blocks[i]) == (size_t)bytes);
        if (freed < STALE && draw(&model, 8) == 0) stale[freed++] = calloc(1, (size_t)bytes);
    }
}

static void *build(void *unused) {
    allocate();
    for (int node = 0; node < model.count + ROOTS; node++) {
        slot *words = node < model.count ? (slot *)blocks[node] : roots[node - model.count];
        for (int i = 0; i < SLOTS; i++)
            if (model.targets[node][i] != NOTHING)
                words[word_of_slot(&model, node, i)] =
                    blocks[model.targets[node][i]] + model.offsets[node][i];
    }
    for (int i = 0; i < STALE && stale[i]; i++)
        for (size_t word = 0; word < malloc_usable_size(stale[i]) / 8; word++)
            ((slot *)stale[i])[word] = blocks[draw(&model, model.count)];
    for (int i = 0; i < model.count; i++) blocks[i] = NULL;
    return unused;
}

// The builder's registers and stack go with it, and so leave no pointer behind.
static void build_in_thread(void) {
    void *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    REQUIRE(stack != MAP_FAILED && pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstack(&attributes, stack, STACK_BYTES) == 0);
    REQUIRE(pthread_create(&thread, &attributes, build, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0 && munmap(stack, STACK_BYTES) == 0);
}

// What `free` leaves on the stack then lies far below all later frames.
SITE static void free_stale(void) {
    volatile char depth[1 << 16];
    depth[0] = 0;
    for (int i = 0; i < STALE; i++) {
        free(stale[i]);
        stale[i] = NULL;
    }
    REQUIRE(depth[0] == 0);
}

static void print_truth(void) {
    long reachable_bytes = reach_without(&model, NOTHING), lost_bytes = 0, lost_count = 0;
    for (int i = 0; i < model.count; i++) {
        lost_bytes += model.is_reached[i] ? 0 : model.sizes[i];
        lost_count += !model.is_reached[i];
    }
    printf("{\"lost\": {\"bytes\": %ld, \"count\": %ld}, \"retained\": [", lost_bytes, lost_count);
    for (int i = 0; i < ROOTS; i++)
        printf("%ld%s", reachable_bytes - reach_without(&model, model.count + i),
               i + 1 < ROOTS ? ", " : "]}\n");
}

int main(int argc, char **argv) {
    static char buffer[BUFSIZ];
    REQUIRE(argc == 2 && setvbuf(stdout, buffer, _IOLBF, sizeof buffer) == 0);
    int seed = atoi(argv[1]);
    if (seed % 2) mallopt(M_ARENA_MAX, 1);
    make_model(&model, seed, BLOCKS);
    sem_init(&started, 0, 0);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, hold, &roots[GLOBALS + i]) == 0);
        REQUIRE(sem_wait(&started) == 0);
    }
    build_in_thread();
    free_stale();
    print_truth();
    return read(STDIN_FILENO, buffer, 1) < 0;
}
