// CALLERS functions share one that keeps 64 KiB a call, and the first calls it most. With LAYER,
// they reach it through another of that name. With an argument, the program then waits to be
// killed.
#ifndef CALLERS
#define CALLERS 8
#endif

#include <stdlib.h>
#include <unistd.h>

static void *volatile kept;

static void grab(void) {
    kept = malloc(64 << 10);
}

#ifdef LAYER
static void LAYER(void) {
    grab();
}
#else
#define LAYER grab
#endif

#define CALLER(n)                   \
    static void use_##n(void) {     \
        if ((n) < CALLERS) LAYER(); \
    }
// clang-format off
CALLER(0) CALLER(1) CALLER(2) CALLER(3) CALLER(4) CALLER(5) CALLER(6) CALLER(7)

int main(int argc, char **argv) {
    void (*const callers[])(void) = {use_0, use_0, use_0, use_1, use_2, use_3, use_4, use_5, use_6, use_7};
    // clang-format on
    for (int i = 0; i < 1000; i++) {
        callers[i % 10]();
        usleep(200);
    }
    if (argc > 1 && write(1, argv[1], 1) == 1) pause();
    return 0;
}
