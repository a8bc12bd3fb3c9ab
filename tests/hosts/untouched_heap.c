// Prints the bytes that glibc's allocator has taken from the system before main.
#include <malloc.h>
#include <stdio.h>

int main(void) {
    printf("%zu\n", mallinfo2().arena);
    return 0;
}
