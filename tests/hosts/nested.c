// Keeps blocks of known sizes under known callers, one of them recursive, and in two threads.
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { MIB = 1 << 20 };

static void *volatile kept;

__attribute__((noinline)) static void leaf(size_t bytes) {
    kept = malloc(bytes);
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(int depth) {
    kept = malloc(MIB); // one at each depth
    if (depth > 1)
        descend(depth - 1);
    else
        leaf(2 * (size_t)MIB);
    kept = NULL;
}

static void *work(void *unused) {
    prctl(PR_SET_NAME, "worker");
    leaf(4 * (size_t)MIB);
    return unused;
}

int main(void) {
    pthread_t thread;
    descend(10);
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
