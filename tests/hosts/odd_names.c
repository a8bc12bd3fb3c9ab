// Gives its thread, and then an epoch, each name in its arguments, and allocates under each. Then
// prints its pid and waits for the end of its input.
#include "preload/heapsieve.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) void renamed(void);
void renamed(void) {
    kept = malloc(1 << 20); // ODD
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        prctl(PR_SET_NAME, argv[i]);
        renamed();
        heapsieve_mark(argv[i]);
    }
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF) continue;
}
