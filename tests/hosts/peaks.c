// Heaps whose true peak is known: 10 MiB, unless a mode says otherwise.
#include "tests/hosts/modes.h"

enum { BYTES = 1024, BLOCKS = 10 << 10, TURNOVERS = 100 };

static void *blocks[BLOCKS];

// A macro, so that each use is a line of its own to blame.
#define FILL(count) \
    for (int i = 0; i < (count); i++) REQUIRE(blocks[i] = malloc(BYTES))

static void empty(int count) {
    for (int i = 0; i < count; i++) free(blocks[i]);
}

static void steady(void) {
    FILL(BLOCKS);
    for (int i = 0; i < TURNOVERS * BLOCKS; i++) {
        free(blocks[i % BLOCKS]);
        blocks[i % BLOCKS] = malloc(BYTES);
    }
    empty(BLOCKS);
}

static void spike(void) {
    FILL(BLOCKS);
    empty(BLOCKS);
}

static void sawtooth(void) {
    for (int i = 0; i < TURNOVERS / 4; i++) spike();
}

// 16 MiB.
static void appending(void) {
    FILL(BLOCKS);
    void *text = NULL;
    for (size_t bytes = 16; bytes <= 6 << 20; bytes += 16) REQUIRE(text = realloc(text, bytes));
    free(text);
    empty(BLOCKS);
}

SITE static void small_leak(void) {
    keep(malloc(96));
}

// Keeps 1,920,000 bytes.
static void beside_churn(void) {
    for (int i = 0; i < 20000; i++) {
        free(malloc(65536));
        small_leak();
    }
}

SITE static void first_twin(void) {
    FILL(BLOCKS);
    empty(BLOCKS);
}

SITE static void second_twin(int count) {
    FILL(count);
    empty(count);
}

static void twins(void) {
    first_twin();
    second_twin(BLOCKS - 1);
}

static void unequal_twins(void) {
    first_twin();
    second_twin(BLOCKS / 4);
}

// Keeps 1,010 blocks.
static void few_large(void) {
    for (int i = 0; i < 1010; i++) keep(malloc(i < 10 ? 1 << 20 : 32));
}

MAIN_OF_MODES(MODE(steady), MODE(spike), MODE(sawtooth), MODE(appending), MODE(beside_churn),
              MODE(twins), MODE(unequal_twins), MODE(few_large))
