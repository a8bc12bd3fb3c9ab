#include "scripts/workloads/names/shared.h"

void *volatile kept;

// Nothing calls these. From address zero, they would reach past the live code.
void unused_large(void) {
    TEN(TEN(TEN(kept = calloc(1, 2);)))
}

#define UNUSED(name)                   \
    void unused_##name(size_t bytes) { \
        TEN(keep_two(bytes++);)        \
    }
UNUSED(a)
UNUSED(b)
UNUSED(c)
UNUSED(d)
UNUSED(e)
UNUSED(f)

APART void left_twin(void) {
    kept = malloc(77);
}

APART void right_twin(void) {
    kept = malloc(77);
}

APART static void loop(int count, size_t bytes) {
    for (int i = 0; i < count; i++) {
        keep_two(bytes);
        if (i == 1000) fprintf(stderr, "%d\n", i);
    }
}

int main(int argc, char **argv) {
    TEN(keep_two((size_t)argc++);) // NOLINT(bugprone-macro-repeated-side-effects)
    left_twin();
    right_twin();
    far_twin();
    loop(argc, 24);
    other(puts(argv[0]));
#ifdef __cplusplus
    containers(argc);
#endif
}
