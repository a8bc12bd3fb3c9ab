// The parts that a plan is composed of. Each adds an actor that holds about `bytes`.
#ifndef HEAPSIEVE_COMPOSED_ROLES_H
#define HEAPSIEVE_COMPOSED_ROLES_H

#include "plan.h"

// These are healthy, and have stopped growing by a third of the load.
struct actor *add_churn(struct plan *plan, double bytes); // it allocates them, and holds none
struct actor *add_filled_cache(struct plan *plan, double bytes);
struct actor *add_warming_cache(struct plan *plan, double bytes);
struct actor *add_ring(struct plan *plan, double bytes);
struct actor *add_pool(struct plan *plan, double bytes);
struct actor *add_sessions(struct plan *plan, double bytes);
struct actor *add_sawtooth(struct plan *plan, double bytes);
struct actor *add_spikes(struct plan *plan, double bytes);
struct actor *add_scratch_buffer(struct plan *plan, double bytes);
struct actor *add_bounded_buffer(struct plan *plan, double bytes);
void add_any_healthy(struct plan *plan, double bytes);

// This one is healthy too, but comes and goes at any moment.
struct actor *add_phase(struct plan *plan, double bytes);

// It leaks evenly from start to end, unless the caller changes that.
struct actor *add_leak(struct plan *plan, double bytes);

#endif
