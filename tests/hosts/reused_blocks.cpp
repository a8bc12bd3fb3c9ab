// Loses 500 blocks whose addresses linger in reused memory. With an argument, it only starts and
// joins threads.
#include <cstdlib>
#include <cstring>
#include <new>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static void *volatile kept[5][100], *volatile huge;

static void *grown(size_t bytes) {
    char *volatile text = strdup("contents");
    text = static_cast<char *>(realloc(text, bytes));
    if (strcmp(text, "contents") != 0) abort();
    return text;
}

static void *aligned(size_t bytes) {
    void *block;
    return posix_memalign(&block, 16, bytes) ? nullptr : block;
}

__attribute__((noinline)) static void lose(int row, size_t bytes, void *(*allocate)(size_t)) {
    for (auto &slot : kept[row]) {
        void **parent = static_cast<void **>(malloc(bytes));
        static_cast<void *volatile *>(parent)[bytes / 16] = malloc(1234);
        free(parent);
        slot = allocate(bytes);
    }
}

static long peak_kib() {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void start_threads_until_killed() {
    for (pthread_t thread;; usleep(200)) {
        pthread_create(
            &thread, nullptr, [](void *unused) { return unused; }, nullptr);
        pthread_join(thread, nullptr);
    }
}

int main(int argc, char **) {
    if (argc > 1 && write(STDOUT_FILENO, "\n", 1) != 1) return 1;
    if (argc > 1) start_threads_until_killed();
    lose(0, 128, malloc);
    lose(1, 256, operator new);
    lose(2, 512, aligned);
    lose(3, 2048, grown);
    lose(4, 300000, malloc);
    long before_kib = peak_kib();
    huge = malloc(256 << 20);
    free(huge);
    huge = nullptr;
    return peak_kib() - before_kib > 64 << 10;
}
