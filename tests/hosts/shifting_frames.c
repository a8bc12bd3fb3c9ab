// Allocates at the end of random call paths. Frames of equal size and frames of random size put
// different stacks at the same addresses, and leave stale return addresses between them.
#include "tests/hosts/host.h"

#include <alloca.h>

static unsigned state = 1;

static unsigned pick(unsigned choices) {
    state = state * 1103515245 + 12345;
    return (state >> 16) % choices;
}

static void descend(unsigned levels);

SITE static void left(unsigned levels) {
    descend(levels);
}
SITE static void right(unsigned levels) {
    descend(levels);
}

SITE static void stretchy(unsigned levels) {
    for (unsigned i = 1 + pick(2); i > 0; i--) {
        void *volatile room = alloca(16 + 16 * pick(6));
        (void)room;
        descend(levels);
    }
}

__attribute__((always_inline)) static inline void descend(unsigned levels) {
    void (*const ways[])(unsigned) = {left, right, stretchy, stretchy};
    if (levels)
        ways[pick(4)](levels - 1);
    else
        free(malloc(1));
}

int main(void) {
    for (int i = 0; i < 20000; i++) descend(pick(5));
    return 0;
}
