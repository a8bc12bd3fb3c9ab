// Finds growth of one process's resident memory that its live heap does not explain.
#ifndef HEAPSIEVE_REPORT_LEAKS_OUTSIDE_H
#define HEAPSIEVE_REPORT_LEAKS_OUTSIDE_H

#include "report/analyse/resident.h"
#include "report/leaks/suspect.h"

// The resident size over the run, as the library read it.
struct series resident_history(const struct run *run);

// Adds a suspect for each line that mapped such memory, or if those were not recorded, for all of
// it. Also adds one if most of the memory is such and its growth cannot be judged, or if it has
// exited. Without `wants_stackless`, only suspects with stacks are added.
void find_outside_growth(struct leak_search *search, const struct resident *resident,
                         bool wants_stackless);

// The least steady growth that it would find, or NAN if the resident size has no history.
double least_outside_bytes(const struct run *run, const struct resident *resident);

#endif
