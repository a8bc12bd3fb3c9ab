// web_host NAME: two epochs, a thread and a child, for the HTML page to tell apart. The first epoch
// and the thread are called NAME. With no NAME, it leaks slowly.
#include "preload/heapsieve.h"
#include "tests/hosts/host.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

SITE static void remember(int blocks, size_t bytes) {
    for (int i = 0; i < blocks; i++) keep(malloc(bytes));
}

SITE static void load_config(int depth) { // NOLINT(misc-no-recursion)
    if (depth)
        load_config(depth - 1);
    else
        remember(1024, 1024);
}

SITE static void format_reply(void) {
    for (int i = 0; i < 2048; i++) {
        void *block = malloc(4096);
        keep(block);
        free(block);
    }
}

SITE static void *serve(void *name) {
    REQUIRE(prctl(PR_SET_NAME, name) == 0);
    remember(192, 16384);
    format_reply();
    return NULL;
}

SITE static void back_up(void) {
    for (int i = 0; i < 4096; i++) keep(malloc(128));
}

// Each of 2^depth stacks leaks one block, so only together do they show growth.
SITE static void drip(int depth) { // NOLINT(misc-no-recursion)
    static int drops;
    if (depth) {
        drip(depth - 1);
        drip(depth - 1);
        return;
    }
    keep(drops++ % 3 ? malloc(1000) : strdup("a block from a wrapper"));
    usleep(6000);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        drip(8);
        return 0;
    }
    load_config(3);
    REQUIRE(heapsieve_mark(argv[1]) == 0);
    usleep(200000);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, serve, argv[1]) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    if (fork() == 0)
        back_up();
    else
        REQUIRE(wait(NULL) > 0);
    return 0;
}
