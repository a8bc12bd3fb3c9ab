// Wraps a host's main. It runs on four threads, one of which is older than the attach, and only
// between two lines of input. A line of output comes before each.
#include "tests/hosts/modes.h"

int __real_main(int count, char **arguments);

static pthread_barrier_t start;

SITE static void compared_work(void) {
    REQUIRE(__real_main(1, (char *[]){"host", NULL}) == 0);
}

SITE static void *work(void *unused) {
    pthread_barrier_wait(&start);
    compared_work();
    return unused;
}

static void await_line(void) {
    char byte;
    REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
}

int __wrap_main(void) {
    REQUIRE(pthread_barrier_init(&start, NULL, 4) == 0);
    pthread_t threads[3] = {start_thread(work, NULL, 0)};
    await_line();
    for (int i = 1; i < 3; i++) threads[i] = start_thread(work, NULL, 0);
    work(NULL);
    for (int i = 0; i < 3; i++) join(threads[i]);
    await_line();
    return 0;
}
