#include "truth.h"

#include "../clock.h"
#include "sites.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 1 << 13, TEMPORARY_US = 1000, CLOCK_SLACK_US = 20 };

struct amount {
    long bytes, blocks;
};

// Two kinds of block are in `maybe_temporary`, and not in `temporary`: one whose life is too near a
// millisecond to call, and the last of a thread, if another thread frees it later.
struct views {
    struct amount total, live, peak, temporary, maybe_temporary;
};

// Held across each call, so that the allocator sees the same order as the counters.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct views stacks[SITES][CALLERS], all;
static bool is_at_new_peak;
static uint32_t serials[MAX_THREADS];
static unsigned threads;
static _Thread_local unsigned this_thread;

static uint32_t now_us(void) {
    return (uint32_t)(uint64_t)(clock_ns(CLOCK_MONOTONIC) / 1000);
}

static void add(struct amount *amount, long bytes, long blocks) {
    amount->bytes += bytes * blocks;
    amount->blocks += blocks;
}

static void settle_peak(void) {
    if (!is_at_new_peak) return;
    is_at_new_peak = false;
    for (int site = 0; site < SITES; site++)
        for (int caller = 0; caller < CALLERS; caller++)
            stacks[site][caller].peak = stacks[site][caller].live;
}

static void note_free(int site, const struct block *block, uint32_t before_us, uint32_t after_us) {
    settle_peak();
    bool is_last = serials[block->thread] == block->serial;
    long longest = after_us - block->born_us;
    long shortest = (long)(before_us - block->born_us) - block->call_us;
    struct views *both[] = {&stacks[site][block->caller], &all};
    for (int i = 0; i < 2; i++) {
        add(&both[i]->live, block->bytes, -1);
        if ((is_last && block->thread == this_thread) || longest < TEMPORARY_US - CLOCK_SLACK_US)
            add(&both[i]->temporary, block->bytes, 1);
        if (is_last || shortest < TEMPORARY_US + CLOCK_SLACK_US)
            add(&both[i]->maybe_temporary, block->bytes, 1);
    }
}

static void note_allocation(int site, const struct block *block) {
    struct views *both[] = {&stacks[site][block->caller], &all};
    for (int i = 0; i < 2; i++) {
        add(&both[i]->live, block->bytes, 1);
        add(&both[i]->total, block->bytes, 1);
    }
    if (all.live.bytes <= all.peak.bytes) return;
    all.peak = all.live;
    is_at_new_peak = true;
}

void truth_enter_thread(void) {
    pthread_mutex_lock(&lock);
    this_thread = threads++;
    if (threads > MAX_THREADS) abort();
    pthread_mutex_unlock(&lock);
}

struct block *truth_allocate(int site, int caller, struct block *old, size_t bytes) {
    if (bytes < sizeof *old) bytes = sizeof *old;
    pthread_mutex_lock(&lock);
    uint32_t before_us = now_us();
    struct block *block = allocate_at(site, caller, old, bytes);
    uint32_t after_us = now_us(), call_us = after_us - before_us;
    if (old) note_free(site, block, before_us, after_us);
    *block = (struct block){.bytes = (uint32_t)bytes,
                            .serial = ++serials[this_thread],
                            .born_us = before_us,
                            .call_us = call_us < UINT16_MAX ? (uint16_t)call_us : UINT16_MAX,
                            .thread = this_thread & (MAX_THREADS - 1),
                            .caller = (unsigned)caller & (CALLERS - 1)};
    note_allocation(site, block);
    pthread_mutex_unlock(&lock);
    return block;
}

void truth_free(int site, struct block *block) {
    struct block record = *block;
    pthread_mutex_lock(&lock);
    uint32_t before_us = now_us();
    free(block);
    note_free(site, &record, before_us, now_us());
    pthread_mutex_unlock(&lock);
}

static void print_views(const struct views *views) {
    const char *names[] = {"total", "live", "peak", "temporary", "maybe_temporary"};
    struct amount amounts[] = {views->total, views->live, views->peak, views->temporary,
                               views->maybe_temporary};
    for (int i = 0; i < 5; i++)
        printf("%s\"%s\": {\"bytes\": %ld, \"count\": %ld}", i ? ", " : "", names[i],
               amounts[i].bytes, amounts[i].blocks);
}

void truth_print_totals(void) {
    printf("\"totals\": {");
    print_views(&all);
    printf("}");
}

void truth_print_site(int site) {
    settle_peak();
    printf("\"stacks\": [");
    const char *comma = "";
    for (int caller = 0; caller < CALLERS; caller++) {
        if (!stacks[site][caller].total.blocks) continue;
        printf("%s{\"caller\": \"caller_%d\", ", comma, caller);
        print_views(&stacks[site][caller]);
        printf("}");
        comma = ", ";
    }
    printf("]");
}
