// usage: late_loader LIBRARY
// Loads the library once its threads are running, and has them all call its hooks at once.
#include "tests/hosts/modes.h"

#include <dlfcn.h>
#include <pthread.h>

enum { THREADS = 4, BLOCKS = 1000, BYTES = 1000 };

static pthread_barrier_t is_loaded;
static void *(*hooked_malloc)(size_t);
static void (*hooked_free)(void *);

SITE static void *keep_every_other(void *unused) {
    pthread_barrier_wait(&is_loaded);
    for (int i = 0; i < BLOCKS; i++) {
        void *block = hooked_malloc(BYTES);
        REQUIRE(block);
        if (i % 2) hooked_free(block);
    }
    return unused;
}

int main(int count, char **arguments) {
    pthread_t threads[THREADS];
    REQUIRE(count == 2 && !pthread_barrier_init(&is_loaded, NULL, THREADS + 1));
    for (int i = 0; i < THREADS; i++)
        REQUIRE(!pthread_create(&threads[i], NULL, keep_every_other, NULL));
    void *library = dlopen(arguments[1], RTLD_NOW);
    REQUIRE(library);
    hooked_malloc = (void *(*)(size_t))dlsym(library, "malloc");
    hooked_free = (void (*)(void *))dlsym(library, "free");
    pthread_barrier_wait(&is_loaded);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return 0;
}
