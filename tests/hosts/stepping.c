// The heap is 1 MiB, 101 MiB and 1 MiB, for a fifth of a second each: a rectangle.
#include "tests/hosts/host.h"

#include <unistd.h>

enum { LEVEL_US = 200000 };

int main(void) {
    keep(malloc(1 << 20));
    usleep(LEVEL_US);
    void *step = malloc(100 << 20);
    usleep(LEVEL_US);
    free(step);
    usleep(LEVEL_US);
    return 0;
}
