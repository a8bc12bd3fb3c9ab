// The ways in which a service uses memory, healthy or not, as one tick of work. The includer
// supplies the blocks, so that they may be real or made up.
#ifndef HEAPSIEVE_TESTS_HOSTS_LEAKS_PATTERNS_H
#define HEAPSIEVE_TESTS_HOSTS_LEAKS_PATTERNS_H

#include <stdint.h>
#include <stdlib.h>

// The leaks come first.
#define PATTERNS(X) \
    X(steady)       \
    X(slow)         \
    X(rare)         \
    X(late)         \
    X(vector)       \
    X(backlog)      \
    X(scattered)    \
    X(loaded)       \
    X(lazy)         \
    X(lru)          \
    X(evicting)     \
    X(sawtooth)     \
    X(ripple)       \
    X(churn)
#define AS_ENUM(name) PATTERN_##name,
enum use_pattern { PATTERNS(AS_ENUM) PATTERN_COUNT, LEAK_COUNT = PATTERN_loaded };

enum { TICKS = 4000, BLOCK_BYTES = 4096, MOST_SLOTS = TICKS };

// The bytes that each leak gains in a tick. An interval of 32K gives the slow one about 25 samples.
static const double leak_bytes_per_tick[LEAK_COUNT] = {1024, 208, 1024, 2048, 4096, 2048, 1024};

static void *take(enum use_pattern pattern, size_t bytes);
static void give(void *block);

struct service {
    unsigned short random[3];
    size_t lru_slots, evicting_slots, tooth_ticks, ripple_ticks, late_tick, vector_bytes;
    void *vector;
    void *slots[PATTERN_COUNT][MOST_SLOTS];
};

static inline size_t between(struct service *service, size_t low, size_t high) {
    return low + ((size_t)nrand48(service->random) * (high - low) >> 31);
}

static inline void service_open(struct service *service, unsigned seed) {
    *service =
        (struct service){.random = {0x330e, (unsigned short)(seed * 40503), (unsigned short)seed}};
    service->lru_slots = between(service, TICKS / 20, TICKS * 6 / 10);
    service->evicting_slots = between(service, TICKS / 20, TICKS * 6 / 10);
    service->tooth_ticks = between(service, TICKS / 10, TICKS / 2);
    service->ripple_ticks = between(service, TICKS / 100, TICKS / 10);
    service->late_tick = between(service, TICKS * 3 / 10, TICKS * 7 / 10);
    service->vector_bytes = between(service, 1024, 2048);
    for (int i = 0; i < 1000; i++) take(PATTERN_loaded, BLOCK_BYTES);
}

static inline void replace(struct service *service, enum use_pattern pattern, size_t slot) {
    give(service->slots[pattern][slot]);
    service->slots[pattern][slot] = take(pattern, BLOCK_BYTES);
}

static inline void saw(struct service *service, enum use_pattern pattern, size_t tick,
                       size_t period) {
    for (size_t i = 0; tick % period == 0 && i < period; i++) {
        give(service->slots[pattern][i]);
        service->slots[pattern][i] = NULL;
    }
    replace(service, pattern, tick % period);
}

static inline void leak(struct service *service, size_t tick) {
    take(PATTERN_steady, 1024);
    take(PATTERN_slow, 208);
    take(PATTERN_scattered, 1024);
    for (int i = 0; i < 100; i++) {
        void *block = take(PATTERN_rare, 1024);
        if (between(service, 0, 100)) give(block);
    }
    if (tick >= service->late_tick) take(PATTERN_late, 2048);
    while (service->vector_bytes < (tick + 1) * 4096) {
        give(service->vector);
        service->vector = take(PATTERN_vector, service->vector_bytes *= 2);
    }
    service->slots[PATTERN_backlog][tick] = take(PATTERN_backlog, 4096);
    if (tick % 2) give(service->slots[PATTERN_backlog][tick / 2]);
}

static inline void service_tick(struct service *service, size_t tick) {
    leak(service, tick);
    for (int i = 0; tick == service->late_tick + TICKS / 4 && i < 500; i++)
        take(PATTERN_lazy, BLOCK_BYTES);
    replace(service, PATTERN_lru, tick % service->lru_slots);
    replace(service, PATTERN_evicting,
            tick < service->evicting_slots ? tick : between(service, 0, service->evicting_slots));
    saw(service, PATTERN_sawtooth, tick, service->tooth_ticks);
    saw(service, PATTERN_ripple, tick, service->ripple_ticks);
    for (int i = 0; i < 10; i++) replace(service, PATTERN_churn, between(service, 0, 100));
}

#endif
