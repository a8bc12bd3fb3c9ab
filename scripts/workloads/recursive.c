// Allocates from many deep stacks that differ in their last frames, as a logic minimiser does. It
// splits a problem in two for up to 20 levels, and solves each piece through 2 to 6 more calls. So
// a stack has 7 frames of its own on average. Each stack is met twice, with blocks of several
// sizes, and one block in 16 outlives its call. It prints the bytes that it allocated. usage:
// recursive STACKS SEED
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { OUTER_LEVELS = 24, LEVELS = 20, KEPT_BLOCKS = 4096, PASSES = 2 };

static uint64_t state, allocated_bytes;
static void *kept[KEPT_BLOCKS];

// The empty assembly keeps a call from being a jump, and from being merged with another.
#define CALL(call)                                       \
    do {                                                 \
        call;                                            \
        __asm__ volatile("" ::"i"(__LINE__) : "memory"); \
    } while (0)
#define FRAME __attribute__((noinline)) static void

static uint32_t random_below(uint64_t *from, uint32_t limit) {
    *from = *from * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*from >> 32) * limit >> 32);
}

FRAME allocate(void) {
    size_t bytes = 16 + random_below(&state, 500);
    void *volatile block = malloc(bytes);
    if (!block) abort();
    allocated_bytes += bytes;
    if (!random_below(&state, 16)) {
        uint32_t place = random_below(&state, KEPT_BLOCKS);
        void *older = kept[place];
        kept[place] = block;
        block = older;
    }
    free(block);
}

// NOLINTBEGIN(misc-no-recursion,bugprone-branch-clone)
FRAME solve(uint64_t *shape, uint32_t calls) {
    if (calls == 1)
        CALL(allocate());
    else if (random_below(shape, 2))
        CALL(solve(shape, calls - 1));
    else
        CALL(solve(shape, calls - 1));
}

// Each of the pieces has a path of its own.
FRAME split(uint64_t *shape, uint32_t pieces, uint32_t levels) {
    if (pieces == 1) {
        CALL(solve(shape, 1 + random_below(shape, 5)));
        return;
    }
    uint32_t most = UINT32_C(1) << (levels - 1), least = pieces > most ? pieces - most : 1;
    if (most > pieces - 1) most = pieces - 1;
    uint32_t left = least + random_below(shape, most - least + 1);
    CALL(split(shape, left, levels - 1));
    CALL(split(shape, pieces - left, levels - 1));
}

FRAME descend(uint64_t *shape, uint32_t pieces, uint32_t levels) {
    if (levels)
        CALL(descend(shape, pieces, levels - 1));
    else
        CALL(split(shape, pieces, LEVELS));
}
// NOLINTEND(misc-no-recursion,bugprone-branch-clone)

int main(int argc, char **argv) {
    long stacks = argc == 3 ? atol(argv[1]) : 0;
    if (stacks < 1 || stacks > 1 << LEVELS) {
        fprintf(stderr, "usage: recursive STACKS SEED, with 1 to %d stacks\n", 1 << LEVELS);
        return 2;
    }
    const uint64_t seed = strtoull(argv[2], NULL, 10);
    state = ~seed;
    for (volatile int pass = 0; pass < PASSES; pass++) {
        uint64_t shape = seed;
        descend(&shape, (uint32_t)stacks, OUTER_LEVELS);
    }
    printf("%" PRIu64 "\n", allocated_bytes);
    return 0;
}
