// An allocator whose calloc calls its own malloc, by the name that anyone may interpose.
#include <stdlib.h>
#include <string.h>

void *__libc_malloc(size_t bytes);

void *malloc(size_t bytes) {
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t size) {
    void *(*volatile allocate)(size_t) = malloc;
    void *block = allocate(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}
