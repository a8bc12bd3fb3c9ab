// Fragments its heap, uses every other kind of memory too, and prints the truth about each as JSON.
// Then it waits for the end of its input.
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define ARENA_BYTES (32 * MIB) // in each of two threads; a quarter stays live
#define LARGE_BYTES (40 * MIB) // of which half is touched
#define MAPPED_BYTES (24 * MIB)
#define FILE_BYTES (16 * MIB)
#define STACK_BYTES (6 * MIB) // likewise in each

enum { BLOCK_BYTES = 512, BLOCKS = ARENA_BYTES / BLOCK_BYTES, KEPT_ONE_IN = 4 };

static pthread_barrier_t ready;

static void *touched(void *memory, size_t bytes) {
    REQUIRE(memory && memory != MAP_FAILED);
    return memset(memory, 1, bytes);
}

SITE static void fragment(void) {
    char frame[STACK_BYTES];
    char **blocks = touched(frame, sizeof frame);
    for (size_t i = 0; i < BLOCKS; i++) blocks[i] = touched(malloc(BLOCK_BYTES), BLOCK_BYTES);
    for (size_t i = 0; i < BLOCKS; i++)
        if (i % KEPT_ONE_IN != KEPT_ONE_IN - 1) free(blocks[i]);
}

static void *work(void *unused) {
    fragment();
    pthread_barrier_wait(&ready);
    pause();
    return unused;
}

static void read_a_file(void) {
    int file = open("data", O_RDWR | O_CREAT, 0600);
    REQUIRE(ftruncate(file, FILE_BYTES) == 0);
    const volatile char *bytes = mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, file, 0);
    for (size_t i = 0; i < FILE_BYTES; i += 4096) REQUIRE(bytes[i] == 0);
}

// What the allocator itself says that it holds beyond the blocks in use.
static size_t free_bytes(void) {
    int (*mallctl)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    if (!mallctl) return mallinfo2().fordblks;
    uint64_t epoch = 1;
    size_t resident, allocated, bytes = sizeof resident;
    REQUIRE(mallctl("epoch", NULL, NULL, &epoch, sizeof epoch) == 0);
    REQUIRE(mallctl("stats.resident", &resident, &bytes, NULL, 0) == 0);
    REQUIRE(mallctl("stats.allocated", &allocated, &bytes, NULL, 0) == 0);
    return resident - allocated;
}

static size_t status_bytes(const char *field) {
    static char text[8192];
    REQUIRE(read(open("/proc/self/status", O_RDONLY), text, sizeof text - 1) > 0);
    return strtoul(strstr(text, field) + strlen(field), NULL, 10) * 1024;
}

int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    pthread_barrier_init(&ready, NULL, 2);
    REQUIRE(pthread_create(&thread, &attributes, work, NULL) == 0);
    fragment();
    pthread_barrier_wait(&ready);
    read_a_file();
    // Under glibc these two are neighbours, and the kernel shows them as one.
    keep(touched(malloc(LARGE_BYTES), LARGE_BYTES / 2));
    touched(
        mmap(NULL, 2 * MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        MAPPED_BYTES);
    printf("{\"pid\": %d, \"bytes\": %zu, \"live_bytes\": %zu, \"absent_live_bytes\": %zu, "
           "\"allocator_free_bytes\": %zu, \"mapped_bytes\": %zu, \"file_bytes\": %zu, "
           "\"stack_bytes\": %zu}\n",
           getpid(), status_bytes("VmRSS:"), 2 * ARENA_BYTES / KEPT_ONE_IN + LARGE_BYTES / 2,
           LARGE_BYTES / 2, free_bytes(), MAPPED_BYTES,
           status_bytes("RssFile:") + status_bytes("RssShmem:"), 2 * STACK_BYTES);
    fflush(stdout);
    while (getchar() != EOF) continue;
    return 0;
}
