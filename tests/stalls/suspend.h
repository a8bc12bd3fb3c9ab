// Suspends a thread in a signal handler while it holds the library's lock, as a collector might.
// The profile's records are written only under that lock, so a store to them is made to fault.
#ifndef HEAPSIEVE_TESTS_STALLS_SUSPEND_H
#define HEAPSIEVE_TESTS_STALLS_SUSPEND_H

#include "tests/stalls/mapped.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static struct {
    pthread_t thread;
    sem_t stopped, resumed;
    struct mapped_profile profile;
    volatile bool was_caught;
    uint64_t used_bytes; // of the profile, when it was caught
} suspension;

static inline void protect_records(long protection) {
    REQUIRE(syscall(SYS_mprotect, suspension.profile.records, suspension.profile.records_bytes,
                    protection) == 0);
}

static inline void stay_suspended(void) {
    sem_post(&suspension.stopped);
    while (sem_wait(&suspension.resumed) != 0) continue;
}

static inline void on_store(int number) {
    (void)number;
    protect_records(PROT_READ | PROT_WRITE);
    suspension.was_caught = true;
    suspension.used_bytes = suspension.profile.header->used_bytes;
    stay_suspended();
}

// The first blocks make the site's records, so that the profile does not move later.
SITE static void *suspended_thread(void *unused) {
    enum { FIRST_BLOCKS = 100, BLOCK_BYTES = 100000 };
    for (volatile long i = 0; !suspension.was_caught; i++) {
        if (i == FIRST_BLOCKS) {
            suspension.profile = find_profile();
            if (!suspension.profile.records) break;
            protect_records(PROT_READ);
        }
        void *volatile block = malloc(BLOCK_BYTES);
        free(block);
    }
    if (!suspension.was_caught) stay_suspended();
    return unused;
}

// Starts that thread, and returns once it is suspended: without the library, anywhere. No other
// thread may allocate during the call.
static inline void suspend(void) {
    struct sigaction handler = {.sa_handler = on_store, .sa_flags = SA_RESETHAND};
    suspension.was_caught = false;
    REQUIRE(sigaction(SIGSEGV, &handler, NULL) == 0);
    REQUIRE(sem_init(&suspension.stopped, 0, 0) == 0 && sem_init(&suspension.resumed, 0, 0) == 0);
    REQUIRE(pthread_create(&suspension.thread, NULL, suspended_thread, NULL) == 0);
    while (sem_wait(&suspension.stopped) != 0) continue;
}

// Fails if the profile gained a record meanwhile, since the thread then did not hold the lock.
static inline void resume(void) {
    REQUIRE(!suspension.was_caught ||
            suspension.profile.header->used_bytes == suspension.used_bytes);
    sem_post(&suspension.resumed);
    REQUIRE(pthread_join(suspension.thread, NULL) == 0);
}

#endif
