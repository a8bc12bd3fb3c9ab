// One shape of use at a time beside steady churn, with its size, timing and callers drawn at
// random.
#include "tests/leaks/simulation.h"

#include <math.h>

enum {
    RUNS = 100,
    TICKS = 1000,
    INTERVAL_BYTES = 32 << 10,
    BLOCK_BYTES = 4096,
    MOST_SLOTS = 1 << 16,
    CHURN_LINE = 99,
};

static unsigned short state[3];
static void *slots[MOST_SLOTS];
static size_t count; // of blocks: what a leak comes to, or a cache holds
static double a, b;  // uniform in [0, 1), for each run
static bool is_idle;

static double uniform(void) {
    return erand48(state);
}

// How many events a total gives this tick, if they are spread evenly over the run.
static size_t due(double total) {
    return (size_t)(total / TICKS + uniform());
}

static void lose(size_t caller, size_t blocks_lost) {
    for (size_t i = 0; i < blocks_lost; i++) allocate_at(0, caller, BLOCK_BYTES);
}

static void replace(size_t slot, size_t line, size_t caller, size_t bytes) {
    give(slots[slot]);
    slots[slot] = allocate_at(line, caller, bytes);
}

static bool is_at(size_t tick, double share) {
    return tick == (size_t)(share * TICKS);
}

static void steps(size_t tick) {
    size_t times = 3 + (size_t)(a * 10), period = TICKS / times;
    if (tick % period == (size_t)(b * (double)period)) lose(0, count / times);
}

static void bursts(size_t tick) {
    size_t period = TICKS / (4 + (size_t)(a * 10));
    if ((tick + (size_t)(b * TICKS)) % period < period / 4) lose(0, due(4.0 * (double)count));
}

static void late(size_t tick) {
    double start = 0.4 + 0.4 * a;
    if ((double)tick > start * TICKS) lose(0, due((double)count / (1 - start)));
}

static void load_ended(size_t tick) {
    double end = 0.4 + 0.5 * a;
    is_idle = (double)tick > end * TICKS;
    if (!is_idle) lose(0, due((double)count / end));
}

static void load_comes_and_goes(size_t tick) {
    is_idle = (tick / 150 + (size_t)(a * 3)) % 3;
    if (!is_idle) lose(0, due(3.0 * (double)count));
}

static void recompiled(size_t tick) {
    lose(tick / (50 + (size_t)(a * 400)), due((double)count));
}

static void after_loading(size_t tick) {
    if (is_at(tick, b / 10)) lose(0, 10 * count);
    lose(0, due((double)count));
}

static void beside_cache(size_t tick) {
    for (size_t i = due(30.0 * (double)count); i--;)
        replace((size_t)(uniform() * 3 * (double)count), 0, 1, BLOCK_BYTES);
    lose(0, tick ? due((double)count) : 0);
}

static void buffers(size_t tick) {
    static size_t sizes[MOST_SLOTS];
    size_t many = (size_t)pow(300, a);
    for (size_t i = 0; i < many; i++) {
        if (!tick) sizes[i] = 16 + (size_t)(uniform() * 16);
        size_t needed = (tick + 1) * count * BLOCK_BYTES / TICKS / many;
        while (sizes[i] < needed)
            replace(i, 0, 0, sizes[i] += (size_t)((double)sizes[i] * (0.1 + 0.9 * b)));
    }
}

// The consumer keeps up with up to 90%.
static void backlog(size_t tick) {
    static size_t head, tail;
    if (!tick) head = tail = 0;
    double served = 0.9 * a, produced = (double)count / (1 - served);
    for (size_t i = due(produced); i--;) replace(head++ % MOST_SLOTS, 0, 0, BLOCK_BYTES);
    for (size_t i = due(served * produced); i-- && tail < head; slots[tail++ % MOST_SLOTS] = NULL)
        give(slots[tail % MOST_SLOTS]);
}

// It keeps every key that it sees, and so fills ever more slowly.
static void memo(size_t tick) {
    lose(0, due((double)count * (6 + 14 * a) * exp(-(6 + 14 * a) * (double)tick / TICKS)));
}

static void filled(size_t tick) {
    double end = 0.05 + 0.45 * a;
    if ((double)tick < end * TICKS) lose(0, due((double)count / end));
}

static void loaded_twice(size_t tick) {
    if (!tick || is_at(tick, a)) lose(0, count);
}

static void taken_over(size_t tick) {
    for (size_t i = 0; !tick && i < count; i++) replace(i, b < 0.5, 1, BLOCK_BYTES);
    for (size_t i = due((0.3 + 3 * a) * (double)count); i--;)
        replace((size_t)(uniform() * (double)count), 0, 0, BLOCK_BYTES);
}

// Each value is built by resizing, and the oldest is evicted.
static void evicting(size_t tick) {
    static size_t next;
    if (!tick) next = 0;
    for (size_t i = due((double)count / (0.1 + 0.4 * a)); i--;) {
        for (size_t bytes = BLOCK_BYTES / 8; bytes < BLOCK_BYTES; bytes *= 2)
            give(allocate_at(0, 0, bytes));
        replace(next++ % count, 0, 0, BLOCK_BYTES);
    }
}

// Once full, it evicts at random.
static void evicting_at_random(size_t tick) {
    static size_t next;
    if (!tick) next = 0;
    for (size_t i = due((double)count / (0.1 + 0.4 * a)); i--; next++)
        replace(next < count ? next : (size_t)(uniform() * (double)count), 0, 0, BLOCK_BYTES);
}

static void sawtooth(size_t tick) {
    static size_t held;
    size_t period = (size_t)(5 * pow(80, a));
    for (; held && tick % period == 0; slots[--held] = NULL) give(slots[held - 1]);
    for (size_t i = due((double)count * TICKS / (double)(period < 50 ? 50 : period)); i--;)
        replace(held++, 0, 0, BLOCK_BYTES);
}

// Sessions, whose number follows a load that rises and falls two to six times.
static void waves(size_t tick) {
    double wanted =
        (double)count * (1 + 0.7 * sin(2 * M_PI * ((2 + 4 * a) * (double)tick / TICKS + b)));
    for (size_t i = due(100.0 * (double)count); i--;) {
        size_t slot = (size_t)(uniform() * 2 * (double)count);
        give(slots[slot]);
        slots[slot] = (double)slot < wanted ? allocate_at(0, 0, BLOCK_BYTES) : NULL;
    }
}

// Each lasts a random time, of up to half the run.
static void sessions(size_t tick) {
    static size_t ends[MOST_SLOTS], next;
    double longest = (0.05 + 0.45 * a) * TICKS;
    if (!tick) next = 0;
    for (size_t i = next > 4 * count ? next - 4 * count : 0; i < next; i++)
        if (ends[i % MOST_SLOTS] == tick) give(slots[i % MOST_SLOTS]);
    for (size_t i = due(2 * (double)count * TICKS / longest); i--; next++) {
        slots[next % MOST_SLOTS] = allocate_at(0, 0, BLOCK_BYTES);
        ends[next % MOST_SLOTS] = tick + 1 + (size_t)(uniform() * longest);
    }
}

#define SHAPE(name, leaks) \
    { #name, name, leaks }
static const struct shape {
    const char *name;
    void (*work)(size_t tick);
    bool leaks;
} shapes[] = {
    SHAPE(steps, true),
    SHAPE(bursts, true),
    SHAPE(late, true),
    SHAPE(load_ended, true),
    SHAPE(load_comes_and_goes, true),
    SHAPE(recompiled, true),
    SHAPE(after_loading, true),
    SHAPE(beside_cache, true),
    SHAPE(buffers, true),
    SHAPE(backlog, true),
    SHAPE(memo, false),
    SHAPE(filled, false),
    SHAPE(loaded_twice, false),
    SHAPE(taken_over, false),
    SHAPE(evicting, false),
    SHAPE(sawtooth, false),
    SHAPE(waves, false),
    SHAPE(evicting_at_random, false),
    SHAPE(sessions, false),
};

// A run lasts from 2 seconds to an hour, and its blocks are due from 25 samples to 250.
static struct leaks run_shape(const struct shape *shape, unsigned seed) {
    uint64_t hash = hs_hash(0, seed, 2);
    memcpy(state, &hash, sizeof state);
    memset((void *)slots, 0, sizeof slots);
    a = uniform(), b = uniform(), is_idle = false;
    count = (size_t)(25 * pow(10, uniform()) * INTERVAL_BYTES / BLOCK_BYTES);
    uint64_t tick_ns = (uint64_t)(2e6 * pow(1800, uniform()));
    simulation_start(seed, INTERVAL_BYTES);
    for (size_t tick = 0; tick < TICKS; tick++) {
        now_ns += tick_ns;
        shape->work(tick);
        for (int i = 0; i < (is_idle ? tick % 20 == 0 : 2); i++)
            give(allocate_at(CHURN_LINE, 0, INTERVAL_BYTES));
    }
    return judge(0);
}

// At the rates that are aimed for, 5% of leaks unnamed and 2% of healthy runs accused, these counts
// are passed with a chance of under 1%. Noise makes about one leak in a thousand look like a cache.
START_TEST(a_shape_gets_its_verdict) {
    const struct shape *shape = &shapes[_i];
    int named = 0, listed = 0, split = 0;
    for (unsigned seed = 0; seed < RUNS; seed++) {
        struct leaks leaks = run_shape(shape, seed);
        listed += leaks.suspects.count > 0;
        named +=
            leaks.suspects.count > 0 && leaks.suspects.items[0].growth.verdict == VERDICT_GROWING;
        split += leaks.suspects.count > 1 || (leaks.suspects.count && suspect_line(&leaks, 0) != 0);
    }
    printf("%s: %d of %d runs list it, and %d as growing\n", shape->name, listed, RUNS, named);
    fflush(stdout);
    ck_assert_msg(shape->leaks ? named >= RUNS - 11 && listed >= RUNS - 1 && !split
                               : named <= 6 && listed <= 11,
                  "%s: %d named, %d listed, %d split", shape->name, named, listed, split);
}
END_TEST

START_TEST(a_leak_over_many_lines_is_found_as_a_whole) {
    simulation_start((unsigned)_i, INTERVAL_BYTES);
    for (size_t tick = 0; tick < TICKS; tick++) {
        now_ns += 10000000;
        allocate_at(tick * 7 % 200, 0, BLOCK_BYTES);
    }
    struct leaks leaks = judge(0);
    ck_assert_uint_eq(leaks.suspects.count, 1);
    const struct suspect *suspect = leaks.suspects.items;
    ck_assert(suspect->kind == SUSPECT_SCATTERED && suspect->growth.verdict == VERDICT_GROWING);
    // 125 samples have a deviation of 9%.
    ck_assert_double_eq_tol(suspect->growth.bytes_per_second, 100.0 * BLOCK_BYTES,
                            40.0 * BLOCK_BYTES);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_leak_over_many_lines_is_found_as_a_whole, 0, 3);
    tcase_add_loop_test(tests, a_shape_gets_its_verdict, 0, (int)COUNT_OF(shapes));
}
