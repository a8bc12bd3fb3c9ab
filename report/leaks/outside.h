// Finds growth of one process's resident memory that its live heap does not explain.
#ifndef HEAPSIEVE_REPORT_LEAKS_OUTSIDE_H
#define HEAPSIEVE_REPORT_LEAKS_OUTSIDE_H

#include "report/analyse/resident.h"
#include "report/leaks/suspect.h"

// The resident size over the run, as the library read it.
struct series resident_history(const struct run *run);

// Adds a suspect for each line that mapped such memory, or if those were not recorded, for all of
// it. Also does so if there is much of it and its growth cannot be judged, or the program has
// exited.
void find_outside_growth(struct leak_search *search, const struct resident *resident);

// The least steady growth that it would find, or NAN if the resident size has no history.
double least_outside_bytes(const struct run *run, const struct resident *resident);

#endif
