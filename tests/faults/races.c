// usage: races [api|exit|careless]
// A threaded host that is linked with the whole library, for ThreadSanitizer to watch both.
//   api       also calls the C API and has listeners
//   exit      ends the process while its threads are still busy
//   careless  reads the library's figures without its lock, to show that a race would be seen
#include "preload/heapsieve.h"
#include "preload/runtime/process.h"
#include "sampler/record/filter.h"
#include "tests/hosts/modes.h"
#include "tests/mixed/random.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { ROUNDS = 3, THREADS = 4, STEPS = 2000, SLOTS = 1024, WAYS = 512 };

void AnnotateBenignRaceSized(const char *file, int line, const volatile void *start, size_t bytes,
                             const char *reason);

// clang's shared runtime would start too late for the libraries that it needs.
void __tsan_init(void);
__attribute__((section(".preinit_array"), used)) static void (*start_sanitizer)(void) = __tsan_init;

// This function reads other threads' buffers as they run, and checks what it got. It is marked as
// exempt, but clang still watches its atomic loads.
const char *__tsan_default_suppressions(void) {
    return "race_top:^hs_threads_publish_others$";
}

static const char *mode = "";
static void *slots[SLOTS]; // blocks pass between threads through these
static int busy_threads;   // relaxed, so that it orders nothing for the sanitizer

static bool is_mode(const char *name) {
    return strcmp(mode, name) == 0;
}

static void *swap_slot(uint64_t *random, void *block) {
    return __atomic_exchange_n(&slots[next_random(random) % SLOTS], block, __ATOMIC_ACQ_REL);
}

SITE static void *allocate(uint64_t *random) {
    size_t bytes = 64 * (1 + next_random(random) % 32);
    void *block = NULL;
    switch (next_random(random) % 6) {
    case 0: return realloc(swap_slot(random, NULL), bytes);
    case 1: return calloc(1, bytes);
    case 2: return aligned_alloc(64, bytes);
    case 3: return posix_memalign(&block, 64, bytes) ? NULL : block;
    default: return malloc(bytes);
    }
}

// Each bit of the way picks one of two calls, so that the profile has to grow.
SITE static void *follow(uint64_t *random, uint64_t way) {
    if (way < 2) return allocate(random);
    if (way % 2) return follow(random, way / 2);
    void *block = follow(random, way / 2);
    REQUIRE(block);
    return block;
}

static void map_pages(void) {
    size_t bytes = 4 * (size_t)getpagesize();
    char *pages = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages, bytes, PROT_READ) == 0);
    REQUIRE(mremap(pages, bytes, bytes / 2, 0) == pages && munmap(pages, bytes / 2) == 0);
}

// The sanitizer holds the library to its word here: the data that on_sample wrote is read and freed
// on other threads, with no lock of the host's.
static void *on_sample(void *context, const struct heapsieve_sample *sample) {
    size_t *bytes = malloc(sizeof *bytes);
    REQUIRE(context && bytes);
    *bytes = sample->bytes;
    return bytes;
}

static int visit(void *context, const struct heapsieve_sample *sample, void *data) {
    (void)context;
    REQUIRE(!data || *(size_t *)data == sample->bytes);
    return 0;
}

static void on_release(void *context, const struct heapsieve_sample *sample, void *data, int why) {
    (void)why;
    visit(context, sample, data);
    free(data);
}

static void on_change(void *context, uint64_t bytes) {
    *(uint64_t *)context += bytes;
}

static void on_inspect(void *context, const struct heapsieve_sample *sample) {
    REQUIRE(context && sample->count > 0);
}

static void on_removed(void *context) {
    free(context);
}

// A call may find the library busy.
#define REQUIRE_DONE(call)                        \
    do {                                          \
        int64_t result = (call);                  \
        REQUIRE(result >= 0 || result == -EBUSY); \
    } while (0)

static void replace_listener(int64_t *id) {
    if (*id > 0 && heapsieve_remove_listener(*id) == -EBUSY) return;
    struct heapsieve_listener listener = {.context = calloc(1, sizeof(uint64_t)),
                                          .on_sample = on_sample,
                                          .on_release = on_release,
                                          .threshold_bytes = 8192,
                                          .on_increase = on_change,
                                          .on_decrease = on_change,
                                          .on_reset = on_change,
                                          .step_bytes = 16384,
                                          .on_inspect = on_inspect,
                                          .on_removed = on_removed};
    *id = heapsieve_add_listener(&listener);
    REQUIRE(*id > 0 || *id == -EBUSY || *id == -ENOSPC);
}

static void call_api(uint64_t *random, int64_t *listener) {
    struct heapsieve_stats stats;
    char path[32];
    switch (next_random(random) % 7) {
    case 0: replace_listener(listener); break;
    case 1: REQUIRE_DONE(heapsieve_walk(*listener > 0 ? *listener : 0, visit, NULL)); break;
    case 2: REQUIRE_DONE(heapsieve_mark("mark")); break;
    case 3:
        REQUIRE_DONE(heapsieve_read_stats(&stats));
        if (stats.samples) REQUIRE_DONE(heapsieve_set_interval(stats.interval));
        break;
    case 4:
        REQUIRE_DONE(heapsieve_stop());
        REQUIRE_DONE(heapsieve_start());
        break;
    case 5:
        snprintf(path, sizeof path, "%llx.copy", (unsigned long long)*random);
        REQUIRE_DONE(heapsieve_snapshot(path));
        unlink(path);
        break;
    default:
        for (char *chunk = heapsieve_pool_chunk(malloc, 8192); chunk; free(chunk), chunk = NULL) {
            heapsieve_pool_allocated(chunk, 4096);
            heapsieve_pool_allocated(chunk + 4096, 4096);
            heapsieve_pool_freed(chunk);
            heapsieve_pool_cleared(chunk, 8192);
        }
    }
}

static void take_rare_step(uint64_t *random) {
    switch (next_random(random) % 4) {
    case 0: REQUIRE(prctl(PR_SET_NAME, *random % 2 ? "odd" : "even") == 0); break;
    case 1: REQUIRE(execl("./absent", "absent", (char *)NULL) == -1); break;
    default: map_pages();
    }
}

static void *work(void *seed) {
    uint64_t random = (uintptr_t)seed;
    int64_t listener = 0;
    for (int step = 0; step < STEPS || is_mode("exit"); step++) {
        free(swap_slot(&random, follow(&random, step % 2 ? 5 : next_random(&random) % WAYS)));
        if (step % 50 == 0) take_rare_step(&random);
        if (step % 50 == 1 && is_mode("api")) call_api(&random, &listener);
        if (step == STEPS) __atomic_fetch_add(&busy_threads, 1, __ATOMIC_RELAXED);
        if (is_mode("careless"))
            (void)*(volatile uint64_t *)&hs_process.recorder.store.header->samples;
    }
    if (listener > 0) REQUIRE_DONE(heapsieve_remove_listener(listener));
    marked();
    return NULL;
}

static void exit_once_busy(void) {
    while (__atomic_load_n(&busy_threads, __ATOMIC_RELAXED) < THREADS) usleep(1000);
    exit(0);
}

int main(int count, char **arguments) {
    if (count > 1) mode = arguments[1];
    // A free reads its cell with a plain load while other blocks' samples change it. Every value
    // that it can see is right for its own block, whose allocation it has synchronised with.
    AnnotateBenignRaceSized(__FILE__, __LINE__, hs_filter.cells, sizeof hs_filter.cells, "filter");
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < ROUNDS * THREADS; i++) {
        if (i >= THREADS && is_mode("exit")) exit_once_busy();
        if (i >= THREADS) join(threads[i % THREADS]);
        threads[i % THREADS] = start_thread(work, (void *)i, 0);
    }
    for (int i = 0; i < THREADS; i++) join(threads[i]);
    return 0;
}
