// Fills a heap from some 60 sites of unequal weight, holds it level while it replaces every block,
// and exits with all of it live. usage: regressing BLOCKS [PERCENT], where PERCENT more come from
// the heaviest site, which is where a change is hardest to see.
#include "tests/hosts/host.h"

enum { BLOCK_BYTES = 256, MOST_BLOCKS = 1 << 17 };

#define MAKER(name)                 \
    SITE static void *name(void) {  \
        return malloc(BLOCK_BYTES); \
    }
#define ENTRY(name) name,
#define FOUR(each, stem) each(stem##0) each(stem##1) each(stem##2) each(stem##3)
#define SIXTEEN(each, stem) \
    FOUR(each, stem##0) FOUR(each, stem##1) FOUR(each, stem##2) FOUR(each, stem##3)
#define ALL(each) SIXTEEN(each, a) SIXTEEN(each, b) SIXTEEN(each, c) SIXTEEN(each, d)

ALL(MAKER)
MAKER(heaviest)

static void *(*const makers[64])(void) = {ALL(ENTRY)};
static void *blocks[MOST_BLOCKS];

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    long usual = strtol(argv[1], NULL, 10);
    long count = usual + (argc > 2 ? usual * strtol(argv[2], NULL, 10) / 100 : 0);
    REQUIRE(count <= MOST_BLOCKS);
    for (long turn = 0; turn < 2 * count; turn++) {
        long i = turn % count;
        free(blocks[i]);
        blocks[i] = i >= usual || i % 3 == 0 ? heaviest() : makers[(i % 61) * (i % 67) / 64]();
    }
    return 0;
}
