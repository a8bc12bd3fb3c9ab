// web_tree WORKER: a server with two named threads and four marks, which later runs WORKER, a copy
// of itself, with no argument. Only the worker has the thread "io", and only the worker leaks.
#include "preload/heapsieve.h"
#include "tests/hosts/host.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" SITE void *xmalloc(size_t bytes) {
    return malloc(bytes);
}

namespace company::product::query_engine::execution::operators {
struct HashTable {
    SITE static void rehash(int blocks) {
        for (int i = 0; i < blocks; i++) keep(xmalloc(8192));
    }
};
} // namespace company::product::query_engine::execution::operators
using company::product::query_engine::execution::operators::HashTable;

// The inner calls are inlined into the outer ones, and have the same short name.
template <int depth> __attribute__((always_inline)) inline void descend() {
    if constexpr (depth > 0)
        descend<depth - 1>();
    else
        keep(malloc(512 << 10));
}

SITE static void plan() {
    HashTable::rehash(256);
    descend<2>();
}

SITE static void *work(void *name) {
    REQUIRE(prctl(PR_SET_NAME, name) == 0);
    HashTable::rehash(128);
    for (int i = 0; i < 512; i++) {
        void *block = malloc(2048);
        keep(block);
        free(block);
    }
    return nullptr;
}

static void run_thread(const char *name) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, work, const_cast<char *>(name)) == 0);
    REQUIRE(pthread_join(thread, nullptr) == 0);
}

SITE static void drip() {
    for (int i = 0; i < 200; i++) {
        keep(malloc(4000));
        usleep(6000);
    }
}

// Makes 2^depth stacks.
SITE static void fan_out(int depth) { // NOLINT(misc-no-recursion)
    if (!depth) return keep(malloc(16));
    fan_out(depth - 1);
    fan_out(depth - 1);
}

SITE static void burst() {
    usleep(100000);
    void *block = malloc(32 << 20);
    keep(block);
    usleep(100000);
    free(block);
    usleep(100000);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        run_thread("pool");
        run_thread("io");
        drip();
        return 3;
    }
    static const char *const marks[] = {"flags", "config", "plugins"};
    for (const char *mark : marks) {
        keep(malloc(1000));
        REQUIRE(heapsieve_mark(mark) == 0);
    }
    plan();
    fan_out(11);
    run_thread("pool");
    REQUIRE(heapsieve_mark("ready") == 0);
    burst();
    if (fork() == 0) _exit(execl(argv[1], argv[1], nullptr));
    REQUIRE(wait(nullptr) > 0);
    return 0;
}
