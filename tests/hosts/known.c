// Allocates in patterns whose truth follows from the arguments.
//   peak                     the peak is held by other sites than the end or the total
//   alternate PAIRS A B      blocks of A and B bytes by turns; every tenth pair is kept
//   threads COUNT AT_ONCE N  each thread allocates N blocks of 200 bytes; main frees all but one
//   idle                     exits while a thread that has allocated 100 * 10 bytes sleeps
#include "tests/hosts/host.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

SITE static void *early(void) {
    return malloc(1000);
}
SITE static void *at_peak(void) {
    return malloc(50000);
}
SITE static void *late(void) {
    return malloc(3000);
}
SITE static void *scratch(void) {
    return malloc(700);
}
SITE static void *first_size(size_t bytes) {
    return malloc(bytes);
}
SITE static void *second_size(size_t bytes) {
    return malloc(bytes);
}
SITE static void *in_thread(void) {
    return malloc(200);
}

static void peak(void) {
    keep(early());
    for (int i = 0; i < 1000; i++) free(scratch());
    void *first = at_peak(), *second = at_peak(), *third = early();
    free(scratch());
    usleep(2000);
    free(first), free(second), free(third);
    keep(late());
}

static void alternate(long pairs, size_t first_bytes, size_t second_bytes) {
    for (long i = 0; i < pairs; i++) {
        void *first = first_size(first_bytes), *second = second_size(second_bytes);
        (i % 10 ? free : keep)(first);
        (i % 10 ? free : keep)(second);
    }
}

static void *work(void *blocks) {
    void **list = NULL;
    for (long i = 0; i < (long)blocks; i++) {
        void **block = in_thread();
        *block = list;
        list = block;
    }
    return list;
}

static void threads(long count, long at_once, long blocks) {
    static pthread_t ids[1000];
    for (; count > 0; count -= at_once) {
        for (long i = 0; i < at_once; i++)
            REQUIRE(pthread_create(&ids[i], NULL, work, (void *)blocks) == 0);
        for (long i = 0; i < at_once; i++) {
            void **list;
            REQUIRE(pthread_join(ids[i], (void **)&list) == 0);
            for (void **next; (next = *list); list = next) free(list);
        }
    }
}

static void *sleep_for_good(void *done) {
    for (int i = 0; i < 100; i++) keep(first_size(10));
    sem_post(done);
    for (;;) pause();
    return NULL;
}

static void idle(void) {
    static sem_t done;
    pthread_t id;
    REQUIRE(sem_init(&done, 0, 0) == 0 && pthread_create(&id, NULL, sleep_for_good, &done) == 0);
    sem_wait(&done);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2 || argc == 5);
    if (strcmp(argv[1], "peak") == 0)
        peak();
    else if (strcmp(argv[1], "idle") == 0)
        idle();
    else if (strcmp(argv[1], "threads") == 0)
        threads(atol(argv[2]), atol(argv[3]), atol(argv[4]));
    else
        alternate(atol(argv[2]), (size_t)atol(argv[3]), (size_t)atol(argv[4]));
    return 0;
}
