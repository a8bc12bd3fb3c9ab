// An actor is the behaviour of one site. Its moments are shares of the load, from 0 to 1.
#ifndef HEAPSIEVE_COMPOSED_ACTOR_H
#define HEAPSIEVE_COMPOSED_ACTOR_H

#include "random.h"
#include "truth.h"

enum { QUEUES = 256 };

// How the bytes that it holds change between `from` and `to`.
enum shape {
    RAMP,     // rises evenly, then stays
    EASE,     // rises ever more slowly, then stays
    STAIRS,   // rises in `parts` equal steps, then stays
    BURSTS,   // rises at about `parts` random moments, by random amounts
    WOBBLE,   // wanders between half and all, `parts` times
    SAWTOOTH, // rises and drops to nothing, `parts` times
    SPIKES,   // is there for a tenth of each of `parts` periods
    PHASE,    // is there, then gone
};

struct sizes {
    double low, high;
    double rare, rare_share; // a few blocks may be far larger
};

struct actor {
    const char *role;
    bool leaks;
    int site, callers, lane;
    enum shape shape;
    double bytes, from, to;
    int parts;
    struct sizes sizes;
    double turnover; // bytes that replace held blocks, over the whole load
    int queue_count; // with one the oldest block goes first; with more, lifetimes vary
    double churn;    // bytes that are freed within their tick, over the whole load
    int churn_depth; // how many of those are held at once
    int buffers;     // if not 0, it holds this many blocks, and resizes them
    double growth;   // the least factor by which a buffer grows
    bool is_untouched;
    bool is_mapped; // its blocks come from mmap, and are in none of the heap's views

    struct random random;
    uint64_t shape_seed;
    double held, largest, turnover_due, churn_due;
    struct queue {
        struct block *first, *last;
    } queues[QUEUES];
};

double mean_size(const struct sizes *sizes);

// Does the work of the `step` of the load that ends at `moment`.
void actor_step(struct actor *actor, double moment, double step);
void actor_free_all(struct actor *actor);

#endif
