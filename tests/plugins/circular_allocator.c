// An allocator whose malloc calls realloc, by the name that anyone may interpose.
#include <stdlib.h>

void *__libc_realloc(void *block, size_t bytes);

void *realloc(void *block, size_t bytes) {
    return __libc_realloc(block, bytes);
}

void *malloc(size_t bytes) {
    void *(*volatile resize)(void *, size_t) = realloc;
    return resize(NULL, bytes);
}
