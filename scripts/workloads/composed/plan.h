// A plan is all that a seed decides: the actors, their threads, the timing and the end.
#ifndef HEAPSIEVE_COMPOSED_PLAN_H
#define HEAPSIEVE_COMPOSED_PLAN_H

#include "actor.h"
#include "sites.h"

#define KIB 1024.0
#define MIB (1024 * KIB)

enum { MAX_LANES = 6 };
enum ending { EXIT, KILL, WAIT };

struct plan {
    struct random random;
    const char *family;
    double heap;    // the scale of what the healthy actors hold
    double seconds; // of load
    int ticks;
    int clump;                    // ticks that run at once, with idle time between
    double pause_at, pause, tail; // seconds of idle time within the load, and after it
    int lanes;                    // with one, the main thread does the work
    int relay_ticks;              // if not 0, a thread does this many and a new one goes on
    bool is_steady;               // long and even enough to tell a leak from a warm-up
    bool records_mappings;        // it asks to be run with HEAPSIEVE_MMAP=1
    enum ending ending;
    int actor_count;
    struct actor actors[SITES];
};

// Null past the last. A seed's family is its remainder by their number.
const char *family_name(int index);
void plan_make(struct plan *plan, uint64_t seed);

#endif
