#include "roles.h"

#include <stdlib.h>

// These bound the processor time that one actor takes.
#define MOST_BLOCKS 30000.0
#define MOST_TOUCHED (128 * MIB)

static struct sizes draw_sizes(struct random *random, double bytes) {
    double least = fmax(sizeof(struct block), bytes / MOST_BLOCKS);
    double most = fmax(least, fmin(bytes / 30, 2 * MIB));
    double low = floor(spread(random, least, chance(random, 0.7) ? fmin(most, 16 * least) : most));
    struct sizes sizes = {low, low, 0, 0};
    if (chance(random, 0.6)) sizes.high = fmin(most, low * spread(random, 2, 200));
    if (chance(random, 0.2)) {
        sizes.rare = fmin(most, sizes.high * spread(random, 30, 3000));
        sizes.rare_share = fmin(0.1, spread(random, 0.2, 3) * low / sizes.rare);
    }
    return sizes;
}

static struct actor *add(struct plan *plan, const char *role, enum shape shape, double bytes) {
    if (plan->actor_count == SITES) abort();
    struct random *random = &plan->random;
    struct actor *actor = &plan->actors[plan->actor_count];
    *actor = (struct actor){.role = role, .shape = shape, .bytes = bytes, .to = 1, .growth = 1};
    actor->site = plan->actor_count++;
    actor->lane = whole(random, 0, plan->lanes - 1);
    actor->callers = chance(random, 0.2) ? whole(random, 2, 4) : 1;
    actor->sizes = draw_sizes(random, bytes);
    actor->queue_count = chance(random, 0.5) ? 1 : QUEUES;
    actor->churn_depth = chance(random, 0.4) ? 1 : whole(random, 2, 12);
    actor->random.state = random_bits(random);
    actor->shape_seed = random_bits(random);
    return actor;
}

// The bytes that the actor can afford to allocate, of `times` what it holds.
static double affordable(const struct actor *actor, double times) {
    return fmin(times * actor->bytes, fmin(MOST_TOUCHED, MOST_BLOCKS * mean_size(&actor->sizes)));
}

static struct actor *add_repeating(struct plan *plan, const char *role, enum shape shape,
                                   double bytes, int parts) {
    struct actor *actor = add(plan, role, shape, fmin(bytes, 2 * MOST_TOUCHED / parts));
    actor->parts = parts;
    actor->to = between(&plan->random, 1, 1 + 1.0 / parts);
    actor->sizes = draw_sizes(&plan->random, actor->bytes * parts / 2);
    return actor;
}

struct actor *add_churn(struct plan *plan, double bytes) {
    struct actor *actor = add(plan, "churn", RAMP, 0);
    actor->sizes = draw_sizes(&plan->random, bytes);
    actor->churn = bytes;
    return actor;
}

struct actor *add_filled_cache(struct plan *plan, double bytes) {
    struct actor *actor = add(plan, "filled cache", RAMP, bytes);
    actor->to = spread(&plan->random, 0.002, 0.1);
    if (chance(&plan->random, 0.3)) actor->turnover = affordable(actor, 0.5);
    return actor;
}

struct actor *add_warming_cache(struct plan *plan, double bytes) {
    struct actor *actor =
        add(plan, "warming cache", chance(&plan->random, 0.5) ? RAMP : EASE, bytes);
    actor->to = between(&plan->random, 0.12, 0.33);
    if (chance(&plan->random, 0.5))
        actor->turnover = affordable(actor, spread(&plan->random, 0.3, 4));
    return actor;
}

struct actor *add_ring(struct plan *plan, double bytes) {
    struct actor *actor = add(plan, "ring", RAMP, bytes);
    actor->to = spread(&plan->random, 0.02, 0.3);
    actor->queue_count = 1;
    actor->turnover = affordable(actor, 1 / actor->to);
    return actor;
}

struct actor *add_pool(struct plan *plan, double bytes) {
    struct actor *actor = add(plan, "pool", BURSTS, bytes);
    actor->to = between(&plan->random, 0.05, 0.33);
    actor->parts = whole(&plan->random, 2, 8);
    actor->sizes.high = actor->sizes.low = floor(bytes / spread(&plan->random, 4, 500));
    actor->sizes.rare_share = 0;
    return actor;
}

struct actor *add_sessions(struct plan *plan, double bytes) {
    struct actor *actor =
        add_repeating(plan, "sessions", WOBBLE, bytes, whole(&plan->random, 15, 40));
    actor->turnover = affordable(actor, 5);
    return actor;
}

struct actor *add_sawtooth(struct plan *plan, double bytes) {
    return add_repeating(plan, "sawtooth", SAWTOOTH, bytes, whole(&plan->random, 5, 20));
}

struct actor *add_spikes(struct plan *plan, double bytes) {
    return add_repeating(plan, "spikes", SPIKES, bytes, whole(&plan->random, 1, 8));
}

static void make_buffers(struct plan *plan, struct actor *actor) {
    const double growths[] = {1, 1.125, 1.5, 2};
    actor->buffers = chance(&plan->random, 0.6) ? 1 : whole(&plan->random, 2, 12);
    actor->growth = growths[whole(&plan->random, 0, 3)];
}

struct actor *add_scratch_buffer(struct plan *plan, double bytes) {
    struct actor *actor = add_sawtooth(plan, bytes);
    actor->role = "scratch buffer";
    make_buffers(plan, actor);
    return actor;
}

struct actor *add_bounded_buffer(struct plan *plan, double bytes) {
    struct actor *actor = add(plan, "bounded buffer", RAMP, bytes);
    actor->to = between(&plan->random, 0.05, 0.33);
    make_buffers(plan, actor);
    return actor;
}

void add_any_healthy(struct plan *plan, double bytes) {
    static struct actor *(*const roles[])(struct plan *, double) = {
        add_filled_cache, add_warming_cache, add_ring,           add_pool,          add_sessions,
        add_sawtooth,     add_spikes,        add_scratch_buffer, add_bounded_buffer};
    roles[random_bits(&plan->random) % (sizeof roles / sizeof *roles)](plan, bytes);
}

struct actor *add_phase(struct plan *plan, double bytes) {
    struct actor *actor = add(plan, "phase", PHASE, bytes);
    actor->from = between(&plan->random, 0, 0.9);
    actor->to = actor->from + spread(&plan->random, 0.02, 0.6);
    return actor;
}

struct actor *add_leak(struct plan *plan, double bytes) {
    struct actor *actor = add(plan, "leak", RAMP, bytes);
    actor->leaks = true;
    actor->callers = 1;
    if (chance(&plan->random, 0.3)) actor->churn = affordable(actor, spread(&plan->random, 1, 30));
    return actor;
}
