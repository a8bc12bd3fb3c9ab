// Replaces operator new, as a plugin or as part of a program, with one whose blocks `free` rejects.
#include "tests/hosts/host.h"

static int calls;

void *operator new(size_t bytes) {
    calls++;
    char *header = static_cast<char *>(malloc(bytes + 16));
    return header + 16;
}

void operator delete(void *block) noexcept {
    calls++;
    if (block) free(static_cast<char *>(block) - 16);
}

void operator delete(void *block, size_t) noexcept {
    operator delete(block);
}

extern "C" SITE void use_pool() {
    int before = calls;
    void *(*volatile make)(size_t) = operator new;
    void (*volatile unmake)(void *) = operator delete;
    unmake(make(84));
    printf("%d calls of the pool\n", calls - before);
}
