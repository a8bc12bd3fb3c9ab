// usage: host_heap SEED [WORD...]
// Allocates at random on several threads, writes down every block that it holds, and waits for its
// input to end. The words add to that. It uses no stdio, which would allocate.
#include "tests/heap/truth.h"

#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // mallinfo2 is too new

enum { THREADS = 5, SLOTS = 1500, PAGE = 4096, MIB = 1 << 20 };

static struct truth truth;
static char **words;
static pthread_barrier_t barrier;
static uint64_t seed;

static bool asked(const char *word) {
    for (char **given = words; *given; given++)
        if (!strcmp(*given, word)) return true;
    return false;
}

static uint64_t below(uint64_t *state, uint64_t limit) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 33) % limit;
}

static void *hold(void *block) {
    truth.blocks[__atomic_fetch_add(&truth.count, 1, __ATOMIC_RELAXED)] =
        (struct held){(uintptr_t)block, malloc_usable_size(block)};
    return block;
}

static size_t random_size(uint64_t *state) {
    static const size_t limits[] = {64, 64, 128, 128, 700, 1100, 5000, 40000};
    return 1 + below(state, below(state, 150) ? limits[below(state, 8)] : 600000);
}

static void churn(uint64_t state, int steps) {
    void *slots[SLOTS] = {0};
    while (steps--) {
        void **slot = &slots[below(&state, SLOTS)];
        size_t bytes = random_size(&state);
        uint64_t choice = below(&state, 10);
        if (choice > 1) free(*slot);
        *slot = choice < 2   ? realloc(*slot, bytes)
                : choice < 3 ? memalign(32 << below(&state, 10), bytes)
                : choice < 4 ? calloc(1, bytes)
                : choice < 7 ? malloc(bytes)
                             : NULL;
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the slots keep them
        if (*slot) memset(*slot, 1 + (int)below(&state, 255), bytes < 2000 ? bytes : 2000);
    }
    for (int i = 0; i < SLOTS; i++)
        if (i % 2)
            free(slots[i]);
        else if (slots[i])
            hold(slots[i]);
}

// Fills heaps so far that the top left over has 32, 48 and then 64 bytes.
static void fill_heaps(size_t heap_bytes) {
    for (size_t top_bytes = 32; top_bytes <= 64;) {
        uintptr_t end = (uintptr_t)hold(malloc(60008)) + 60000;
        size_t room = -end % heap_bytes;
        if (room < 50000 || room > 120000) continue;
        hold(malloc(room - top_bytes - 8));
        top_bytes += 16;
    }
    hold(malloc(60008));
}

static void *work(void *number) {
    // pthread_create allocated the thread's vector of TLS blocks, and points to its second entry.
    hold(((char **)pthread_self())[1] - 16);
    if (number == (void *)1) // it leaves its tcache empty
        hold(malloc(100));
    else
        churn(seed * THREADS + (uintptr_t)number, asked("small") ? 60 : 6000);
    if (number == (void *)2 && asked("heaps")) fill_heaps(asked("huge") ? 8 * MIB : 64 * MIB);
    pthread_barrier_wait(&barrier);
    while (number != (void *)3) pause();
    return NULL;
}

static void run_threads(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (uintptr_t i = 1; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    pthread_barrier_wait(&barrier);
    pthread_join(threads[3], NULL);
}

// With one arena, each thread's tcache falls into a hole of another size, which may be too small to
// split.
static void *fill_tcache(void *unused) {
    hold(((char **)pthread_self())[1] - 16);
    free(malloc(1000));
    pthread_barrier_wait(&barrier);
    for (;;) pause();
    return unused;
}

static void run_threads_in_holes(void) {
    pthread_barrier_init(&barrier, NULL, 2);
    for (size_t bytes = 568; bytes < 840; bytes += 16) {
        void *holes[20];
        for (int i = 0; i < 20; i++) holes[i] = malloc(bytes), hold(malloc(1000));
        for (int i = 0; i < 20; i++) free(holes[i]);
        pthread_create(&(pthread_t){0}, NULL, fill_tcache, NULL);
        pthread_barrier_wait(&barrier);
    }
}

static uint64_t *map_own(size_t bytes) {
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Mapped chunks of every kind, among mappings that the kernel joins to them.
static void map_chunks(void) {
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    for (size_t alignment = 16; alignment <= 16 * MIB; alignment *= 2) {
        hold(memalign(alignment, 2 * MIB));
        memset(map_own(3 * PAGE), 7, 3 * PAGE);
        hold(realloc(memalign(alignment, 3 * MIB), 200000));
        if (alignment <= 2 * MIB) hold(realloc(memalign(alignment, 2 * MIB), 5 * MIB));
    }
    uint64_t *lookalike = map_own(128 * MIB);
    lookalike[1] = (asked("twin") ? 2 * MIB + PAGE : 50 * MIB) | 2;
    lookalike[64 * MIB / 8 + 1] = (lookalike[1] & ~2u) - 16 + 2; // as 2.43 has it
    truth.own_memory = (uintptr_t)lookalike;
}

static void grow_main_arena(int rounds, bool takes_break) {
    for (int i = 0; i < rounds; i++) {
        if (takes_break) truth.own_memory = (uintptr_t)memset(sbrk(1000 + i * 1237), 0x21, 1000);
        for (int j = 0; j < 12; j++) hold(malloc(50000));
        // Leaves a top so small that its fenceposts take all of it, or nearly.
        size_t top_bytes = (size_t)mallinfo().keepcost;
        if (i % 2 && top_bytes > 2000 && top_bytes < 100000)
            hold(malloc(top_bytes - 40 - i % 3 * 16));
    }
}

static void block_break(void) {
    uintptr_t end = ((uintptr_t)sbrk(0) + PAGE - 1) / PAGE * PAGE;
    (void)mmap((void *)end, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

// Returns the address that a refusal should name.
static void *damage(void) {
    size_t bytes = asked("bin") ? 90000 : 104;
    char *volatile blocks[40];
    for (int i = 0; i < 40; i++) blocks[i] = malloc(bytes);
    char *volatile block = blocks[38];
    if (asked("overflow")) return memset(block - 8, 'S', 8) + 8;
    if (asked("header")) return memset((char *)hold(malloc(40 * MIB)) - 8, 'S', 8), NULL;
    for (int i = 0; i < 36 && asked("fast"); i++) free(blocks[i]);
    free(block);
    if (asked("wild")) return memset(block, 'S', 16);
    if (asked("fast"))
        free(blocks[36]);
    else
        memset(block + 8, 0, 8); // the mark by which free would notice
    free(block);
    return block;
}

int main(int count, char **arguments) {
    (void)count;
    seed = strtoull(arguments[1], NULL, 10);
    words = arguments + 2;
    if (asked("blocked")) block_break();
    if (asked("small")) churn(seed, 150), hold(memalign(64, MIB));
    if (asked("mapped")) map_chunks();
    if (asked("sbrk")) grow_main_arena(12, true);
    if (asked("hole")) block_break(), grow_main_arena(12, false);
    if (asked("churn")) churn(seed, 6000), hold(calloc(1, 640)), hold(calloc(1, 576));
    if (asked("threads")) run_threads();
    if (asked("gaps")) run_threads_in_holes();
    if (asked("trim")) malloc_trim(0);
    if (asked("damage")) truth.damaged = (uintptr_t)damage();
    if (asked("fork") && fork()) return wait(NULL) < 0;
    if (truth.count && !asked("damage")) truth.free_bytes = (unsigned)mallinfo().fordblks;
    truth.pid = (uint32_t)getpid();
    char byte;
    return write(1, &truth, sizeof truth) != sizeof truth || read(0, &byte, 1);
}
