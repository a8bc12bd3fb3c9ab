// Builds a heap to scan, says "ready", and ends when its input does. Its chunks take 107 bytes on
// average, so 10 million fill 1 GiB. It loses one block in a hundred.
// usage: linked BLOCKS POINTERS
// The first pointer of each block makes one list, in random order. The others lead anywhere.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_POINTERS = 11, LOST_PART = 100 };

void *volatile list;

static size_t draw(size_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (size_t)((state >> 32) * limit >> 32);
}

__attribute__((noinline)) static void build(size_t count, size_t pointers) {
    void ***blocks = calloc(count, sizeof *blocks);
    if (!blocks) abort();
    for (size_t i = 0; i < count; i++) {
        size_t place = draw(i + 1);
        blocks[i] = blocks[place];
        blocks[place] = calloc(1, draw(10) < 7 ? 104 : 88);
        if (!blocks[place]) abort();
    }
    size_t kept = count - count / LOST_PART;
    for (size_t i = 0; i < count; i++) {
        blocks[i][0] = i + 1 < kept ? blocks[i + 1] : NULL;
        for (size_t j = 1; j < pointers; j++) blocks[i][j] = blocks[draw(kept)];
    }
    list = blocks[0];
    free((void *)blocks);
}

int main(int argc, char **argv) {
    if (argc != 3 || atol(argv[1]) < 1 || atol(argv[2]) < 1 || atol(argv[2]) > MOST_POINTERS) {
        fputs("usage: linked BLOCKS POINTERS\n", stderr);
        return 2;
    }
    build((size_t)atol(argv[1]), (size_t)atol(argv[2]));
    puts("ready");
    fflush(stdout);
    char byte;
    return read(STDIN_FILENO, &byte, 1) < 0;
}
