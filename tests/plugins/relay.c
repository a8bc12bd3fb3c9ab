// Passes a call on through two frames. Tests build it in many ways, and rewrite its file.
#include <stddef.h>
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline)) static void relay_inner(size_t bytes) {
    kept = malloc(bytes);
}

void relay_outer(size_t bytes);
void relay_outer(size_t bytes) {
    volatile char room[200];
    room[0] = 0;
    relay_inner(bytes);
    room[1] = room[0];
}
