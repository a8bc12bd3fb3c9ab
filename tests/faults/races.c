// Drives the sampler and the unwinder from several threads, as the hooks do, for ThreadSanitizer to
// watch. With an argument it counts outside the lock, to show that a race would be seen.
#include "sampler/filter.h"
#include "sampler/maths.h"
#include "tests/hosts/host.h"
#include "tests/sampler/books.h"
#include "unwind/modules.h"
#include "unwind/walk.h"

#include <pthread.h>

enum { THREADS = 4, STEPS = 20000, SLOTS = 4096, SITES = 2000, BYTES = 100, DEPTH = 32 };

static struct hs_ledger ledger;
static bool is_careless;
static uintptr_t slots[SLOTS]; // blocks pass between threads through these
static uint64_t allocations;

static void enter(void) {
    while (!hs_ledger_lock(&ledger)) continue;
}

static void leave(void) {
    hs_ledger_unlock(&ledger);
}

SITE static void walk(struct hs_trail *trail) {
    static __thread struct hs_own_stack own;
    struct hs_stack stack;
    hs_walk(&own, trail, &HS_CALLER, &stack);
    REQUIRE(stack.depth >= 2);
}

static uintptr_t allocate(uintptr_t site) {
    uintptr_t address = 16 * __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
    enter();
    add_sample(&ledger, site,
               (struct hs_sample){.address = address, .size_bytes = BYTES, .count = 1});
    leave();
    return address;
}

static void fail_to_resize(uintptr_t address) {
    enter();
    uint32_t ticket = hs_live_unindex(&ledger.live, address);
    leave();
    enter();
    REQUIRE(ticket && hs_live_is_pending(&ledger.live, ticket));
    hs_live_index(&ledger.live, ticket, hs_live_block(&ledger.live, ticket), address);
    leave();
}

static void release(uintptr_t address, uint64_t choice) {
    REQUIRE(HS_LOAD(hs_filter.cells[hs_filter_index(address)], RELAXED));
    REQUIRE(hs_live_may_hold(&ledger.live, address));
    hs_modules_note_free(address);
    if (choice % 8 == 0) fail_to_resize(address);
    if (choice % 8 == 1) hs_ledger_defer_free(&ledger, address);
    enter();
    if (choice % 8 != 1) free_sample(&ledger, address, (struct hs_moment){0});
    leave();
}

static void unload_own_module(void) {
    struct hs_image image;
    REQUIRE(hs_image_at((uintptr_t)unload_own_module, &image));
    hs_modules_note_free((uintptr_t)image.map);
}

static void *work(void *argument) {
    uint64_t seed = (uintptr_t)argument;
    void *memory = calloc(1, hs_trail_bytes(DEPTH));
    struct hs_trail *trail = hs_trail_open(memory, DEPTH);
    if (is_careless) ledger.store.header->samples++;
    for (int step = 0; step < STEPS; step++) {
        walk(trail);
        if (step % 500 == 0) unload_own_module();
        uintptr_t address = allocate(hs_random(&seed) % SITES);
        address = __atomic_exchange_n(&slots[hs_random(&seed) % SLOTS], address, __ATOMIC_ACQ_REL);
        if (address) release(address, hs_random(&seed));
    }
    free(memory);
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    is_careless = argc > 1;
    open_books(&ledger, 64 << 20);
    REQUIRE(hs_store_attach(&ledger.store, "races.heap") == 0);
    hs_walk_open(1 << 20);
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    enter();
    double held = 0;
    for (int i = 0; i < SLOTS; i++) held += slots[i] != 0;
    REQUIRE(ledger.store.header->samples == THREADS * STEPS);
    REQUIRE(ledger.store.header->live_bytes == held * BYTES);
    REQUIRE(hs_modules_generation() > 0);
    return 0;
}
