#include "actor.h"

#include "sites.h"

#include <sys/mman.h>

enum { PAGE = 4096 };

double mean_size(const struct sizes *sizes) {
    double usual = sizes->high > sizes->low
                       ? (sizes->high - sizes->low) / log(sizes->high / sizes->low)
                       : sizes->low;
    return usual + sizes->rare_share * (sizes->rare - usual);
}

static double draw_size(struct actor *actor) {
    if (chance(&actor->random, actor->sizes.rare_share)) return actor->sizes.rare;
    return spread(&actor->random, actor->sizes.low, actor->sizes.high);
}

// One burst falls somewhere in each period, so that they never all come early.
static double bursts_level(const struct actor *actor, double periods) {
    struct random random = {actor->shape_seed};
    double done = 0, all = 0;
    for (int i = 0; i < actor->parts; i++) {
        double weight = spread(&random, 1, 5);
        all += weight;
        if (periods >= i + between(&random, 0, 1)) done += weight;
    }
    return done / all;
}

static double level(const struct actor *actor, double moment) {
    if (moment < actor->from) return 0;
    double done = fmin(1, (moment - actor->from) / (actor->to - actor->from));
    double periods = done * actor->parts, within = periods - floor(periods);
    struct random random = {actor->shape_seed + (uint64_t)periods};
    switch (actor->shape) {
    case RAMP: return done;
    case EASE: return 1 - pow(1 - done, 3);
    case STAIRS: return fmin(1, floor(periods + 0.5) / actor->parts);
    case BURSTS: return bursts_level(actor, periods);
    case WOBBLE: return between(&random, 0.5, 1);
    case SAWTOOTH: return within;
    case SPIKES: return within > 0.45 && within < 0.55 ? between(&random, 0.5, 1) : 0;
    case PHASE: return done < 1;
    }
    return 0;
}

static struct block *map_block(int caller, double bytes) {
    size_t length = (size_t)ceil(bytes / PAGE) * PAGE;
    struct block *block = map_at(caller, length);
    block->bytes = (uint32_t)length;
    return block;
}

// Writes to each new page, so that resident memory follows the heap.
static struct block *take(struct actor *actor, struct block *old, double bytes) {
    size_t old_bytes = old ? old->bytes : 0;
    int caller = whole(&actor->random, 0, actor->callers - 1);
    struct block *block = actor->is_mapped
                              ? map_block(caller, bytes)
                              : truth_allocate(actor->site, caller, old, (size_t)bytes);
    if (!actor->is_untouched)
        for (size_t at = old_bytes + sizeof *block; at < block->bytes; at += PAGE)
            ((volatile char *)block)[at] = 1;
    actor->held += (double)block->bytes - (double)old_bytes;
    actor->largest = fmax(actor->largest, block->bytes);
    return block;
}

static void give(struct actor *actor, struct block *block) {
    actor->held -= block->bytes;
    if (actor->is_mapped)
        munmap(block, block->bytes);
    else
        truth_free(actor->site, block);
}

static void push(struct queue *queue, struct block *block) {
    *(queue->first ? &queue->last->next : &queue->first) = block;
    queue->last = block;
}

// Returns the bytes that it freed.
static double pop(struct actor *actor, struct queue *queue) {
    struct block *block = queue->first;
    if (!block) return 0;
    double bytes = block->bytes;
    queue->first = block->next;
    give(actor, block);
    return bytes;
}

static struct queue *any_queue(struct actor *actor) {
    return &actor->queues[whole(&actor->random, 0, actor->queue_count - 1)];
}

static void resize_buffers(struct actor *actor, double wanted) {
    for (int i = 0; i < actor->buffers; i++) {
        struct queue *queue = &actor->queues[i];
        double share = wanted * 2 * (i + 1) / actor->buffers / (actor->buffers + 1);
        if (queue->first && share * actor->growth * 2 < queue->first->bytes) pop(actor, queue);
        double bytes = queue->first ? queue->first->bytes : 0;
        if (share >= bytes + (double)sizeof(struct block))
            queue->first = take(actor, queue->first, fmax(share, bytes * actor->growth));
    }
}

static void release(struct actor *actor, double wanted, bool is_falling) {
    while (is_falling && actor->held > wanted) pop(actor, any_queue(actor));
    while (actor->turnover_due > 0 && actor->held > 0)
        actor->turnover_due -= pop(actor, any_queue(actor));
    actor->turnover_due = fmin(actor->turnover_due, 0);
}

// One call makes both the churn and the blocks that stay, so that they share a stack.
static void acquire(struct actor *actor, double wanted) {
    struct queue passing = {0};
    for (int made = 1; actor->churn_due > 0 || actor->held < wanted; made++) {
        struct block *block = take(actor, NULL, draw_size(actor));
        if (actor->churn_due <= 0) {
            push(any_queue(actor), block);
            continue;
        }
        actor->churn_due -= block->bytes;
        push(&passing, block);
        if (made >= actor->churn_depth) pop(actor, &passing);
        while (actor->churn_due <= 0 && passing.first) pop(actor, &passing);
    }
}

void actor_step(struct actor *actor, double moment, double step) {
    double now = level(actor, moment);
    if (actor->buffers) {
        resize_buffers(actor, actor->bytes * now);
        return;
    }
    actor->turnover_due += actor->turnover * step;
    actor->churn_due += actor->churn * step;
    release(actor, actor->bytes * now, now < level(actor, moment - step));
    acquire(actor, actor->bytes * now);
}

void actor_free_all(struct actor *actor) {
    for (int i = 0; i < QUEUES; i++)
        while (actor->queues[i].first) pop(actor, &actor->queues[i]);
}
