// Leans on what the allocator behind the library promises.
#include "tests/hosts/modes.h"

#include <malloc.h>

// Size classes tell the four allocators apart.
static void identity(void) {
    void *blocks[] = {malloc(1100), calloc(1, 2100), realloc(NULL, 4200)};
    for (int i = 0; i < 3; i++) {
        printf("%zu\n", malloc_usable_size(blocks[i]) / 64);
        free(blocks[i]);
    }
    printf("%d %d\n", !!dlsym(RTLD_DEFAULT, "mallocx"), !!dlsym(RTLD_DEFAULT, "_Znwm"));
    marked();
}

static void *mailbox;

// An address that one thread frees is soon another's.
SITE static void *released(void *unused) {
    for (size_t i = 0; i < 3000; i++) {
        void *block = realloc(malloc(2000), 3000 + i % 2 * 3000);
        free(__atomic_exchange_n(&mailbox, block, __ATOMIC_ACQ_REL));
    }
    return unused;
}

static void handed_over(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) threads[i] = start_thread(released, NULL, 0);
    for (int i = 0; i < 4; i++) join(threads[i]);
    free(mailbox);
    marked();
}

SITE static void zeroed(void) {
    for (int i = 0; i < 1000; i++) free(calloc(10, 100));
}

MAIN_OF_MODES(MODE(identity), MODE(handed_over), MODE(zeroed))
