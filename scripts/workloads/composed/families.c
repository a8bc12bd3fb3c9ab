// A family sets the main actors. Random healthy ones are then put beside them.
#include "roles.h"

static double leak_bytes(struct plan *plan) {
    return fmin(fmax(plan->heap * spread(&plan->random, 0.1, 3), 0.5 * MIB), 200 * MIB);
}

static void shorten(struct plan *plan) {
    plan->seconds = between(&plan->random, 0.3, 0.7);
    plan->is_steady = false;
}

static void add_heavy_churn(struct plan *plan, double least, double most) {
    struct actor *actor = add_churn(plan, plan->seconds * spread(&plan->random, least, most));
    double largest = fmin(actor->churn / 25000, 120 * KIB);
    actor->sizes = (struct sizes){largest / 4, largest, 0, 0};
    actor->churn_depth = whole(&plan->random, 1, 3);
    actor->is_untouched = true;
}

static void small_heap(struct plan *plan) {
    plan->heap = spread(&plan->random, 100 * KIB, MIB);
    add_any_healthy(plan, plan->heap);
}

static void large_heap(struct plan *plan) {
    plan->heap = spread(&plan->random, 60 * MIB, 250 * MIB);
    (chance(&plan->random, 0.5) ? add_filled_cache : add_warming_cache)(plan, plan->heap);
}

static void caches(struct plan *plan) {
    add_filled_cache(plan, plan->heap * between(&plan->random, 0.1, 1));
    add_warming_cache(plan, plan->heap * between(&plan->random, 0.1, 1));
}

static void rings(struct plan *plan) {
    add_ring(plan, plan->heap);
    (chance(&plan->random, 0.5) ? add_pool : add_sessions)(plan, plan->heap / 2);
}

static void sawteeth(struct plan *plan) {
    (chance(&plan->random, 0.6) ? add_sawtooth : add_spikes)(plan, plan->heap);
}

static void buffers(struct plan *plan) {
    (chance(&plan->random, 0.5) ? add_scratch_buffer : add_bounded_buffer)(plan, plan->heap);
}

static void threads(struct plan *plan) {
    plan->lanes = whole(&plan->random, 3, MAX_LANES);
    if (chance(&plan->random, 0.6)) plan->relay_ticks = whole(&plan->random, 3, 30);
    for (int i = 0; i < 4; i++) add_any_healthy(plan, plan->heap / 4);
}

static void heavy_churn(struct plan *plan) {
    add_heavy_churn(plan, 300 * MIB, 12000 * MIB);
    add_any_healthy(plan, plan->heap);
}

static void phases(struct plan *plan) {
    shorten(plan);
    for (int i = whole(&plan->random, 2, 5); i > 0; i--)
        add_phase(plan, plan->heap * spread(&plan->random, 0.1, 1));
}

static void bursts_and_idle(struct plan *plan) {
    shorten(plan);
    plan->clump = whole(&plan->random, 5, 25);
    plan->pause_at = between(&plan->random, 0.1, 0.9);
    plan->pause = between(&plan->random, 0.1, 0.5);
    add_heavy_churn(plan, 50 * MIB, 2000 * MIB);
    add_phase(plan, plan->heap);
    add_spikes(plan, plan->heap);
}

static void make_mapped(struct plan *plan, struct actor *actor) {
    double size = spread(&plan->random, 16 * KIB, actor->bytes / 16);
    actor->is_mapped = true;
    actor->sizes = (struct sizes){size, size, 0, 0};
    actor->churn = 0;
}

static void mappings(struct plan *plan) {
    struct actor *(*const roles[])(struct plan *, double) = {add_filled_cache, add_warming_cache,
                                                             add_ring, add_sawtooth};
    double bytes = spread(&plan->random, 4 * MIB, 32 * MIB);
    make_mapped(plan, roles[whole(&plan->random, 0, 3)](plan, bytes));
    plan->records_mappings = chance(&plan->random, 0.5);
}

static void leak_steady(struct plan *plan) {
    add_leak(plan, leak_bytes(plan));
}

static void leak_steps(struct plan *plan) {
    struct actor *actor = add_leak(plan, leak_bytes(plan));
    actor->shape = STAIRS;
    actor->parts = whole(&plan->random, 4, 12);
}

static void leak_bursts(struct plan *plan) {
    struct actor *actor = add_leak(plan, leak_bytes(plan));
    actor->shape = BURSTS;
    actor->parts = whole(&plan->random, 5, 16);
}

static void leak_large_blocks(struct plan *plan) {
    struct actor *actor = add_leak(plan, fmax(leak_bytes(plan), 4 * MIB));
    double size = actor->bytes / whole(&plan->random, 5, 16);
    actor->sizes = (struct sizes){size, size * between(&plan->random, 1, 1.5), 0, 0};
    actor->churn = 0;
}

static void add_leaking_buffers(struct plan *plan, int count) {
    const double growths[] = {1, 1.125, 1.5, 2};
    struct actor *actor = add_leak(plan, fmin(leak_bytes(plan), 48 * MIB));
    actor->buffers = count;
    actor->growth = growths[whole(&plan->random, count > 8 ? 1 : 0, 3)];
    actor->churn = 0;
}

static void leak_buffer(struct plan *plan) {
    add_leaking_buffers(plan, 1);
}

static void leak_buffers(struct plan *plan) {
    add_leaking_buffers(plan, (int)spread(&plan->random, 2, QUEUES));
}

static void leak_backlog(struct plan *plan) {
    struct actor *actor = add_leak(plan, fmin(leak_bytes(plan), 48 * MIB));
    actor->queue_count = 1;
    actor->turnover = actor->bytes * spread(&plan->random, 0.5, 6);
    actor->churn = 0;
}

static void leak_late(struct plan *plan) {
    add_leak(plan, leak_bytes(plan))->from = between(&plan->random, 0.45, 0.75);
}

static void leak_load_ended(struct plan *plan) {
    plan->seconds = between(&plan->random, 1.1, 1.3);
    plan->tail = between(&plan->random, 0.4, 0.9);
    add_leak(plan, leak_bytes(plan));
}

static void leak_callers(struct plan *plan) {
    add_leak(plan, leak_bytes(plan))->callers = whole(&plan->random, 3, CALLERS);
}

static void leak_beside_churn(struct plan *plan) {
    add_heavy_churn(plan, 200 * MIB, 8000 * MIB);
    add_leak(plan, spread(&plan->random, 2 * MIB, 40 * MIB));
}

static void leak_mmap(struct plan *plan) {
    make_mapped(plan, add_leak(plan, spread(&plan->random, 10 * MIB, 80 * MIB)));
}

static void leak_mmap_recorded(struct plan *plan) {
    leak_mmap(plan);
    plan->records_mappings = true;
}

static const struct {
    const char *name;
    void (*compose)(struct plan *plan);
} families[] = {
    {"small-heap", small_heap},
    {"large-heap", large_heap},
    {"caches", caches},
    {"rings", rings},
    {"sawteeth", sawteeth},
    {"buffers", buffers},
    {"threads", threads},
    {"heavy-churn", heavy_churn},
    {"phases", phases},
    {"bursts-and-idle", bursts_and_idle},
    {"mappings", mappings},
    {"leak-steady", leak_steady},
    {"leak-steps", leak_steps},
    {"leak-bursts", leak_bursts},
    {"leak-large-blocks", leak_large_blocks},
    {"leak-buffer", leak_buffer},
    {"leak-buffers", leak_buffers},
    {"leak-backlog", leak_backlog},
    {"leak-late", leak_late},
    {"leak-load-ended", leak_load_ended},
    {"leak-callers", leak_callers},
    {"leak-beside-churn", leak_beside_churn},
    {"leak-mmap", leak_mmap},
    {"leak-mmap-recorded", leak_mmap_recorded},
};
enum { FAMILIES = sizeof families / sizeof *families, TICKS_A_SECOND = 200 };

const char *family_name(int index) {
    return index < FAMILIES ? families[index].name : NULL;
}

void plan_make(struct plan *plan, uint64_t seed) {
    struct random *random = &plan->random;
    random->state = seed;
    random->state = random_bits(random);
    plan->family = families[seed % FAMILIES].name;
    plan->heap = spread(random, 0.7 * MIB, 48 * MIB);
    plan->seconds = between(random, 1.3, 2);
    plan->is_steady = true;
    plan->clump = chance(random, 0.2) ? whole(random, 2, 6) : 1;
    plan->lanes = chance(random, 0.25) ? whole(random, 2, 3) : 1;
    plan->ending = chance(random, 0.2) ? EXIT : chance(random, 0.3) ? WAIT : KILL;
    families[seed % FAMILIES].compose(plan);
    for (int i = whole(random, 1, 3); i > 0; i--)
        add_any_healthy(plan, plan->heap * spread(random, 0.03, 0.5));
    for (int i = whole(random, 1, 2); i > 0; i--)
        add_churn(plan, fmin(plan->heap * spread(random, 0.5, 50), 128 * MIB));
    plan->ticks = (int)(plan->seconds * TICKS_A_SECOND);
}
