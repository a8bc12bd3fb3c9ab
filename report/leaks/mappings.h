// Gives stacks to memory outside the heap, from the mappings that a process made itself.
#ifndef HEAPSIEVE_REPORT_LEAKS_MAPPINGS_H
#define HEAPSIEVE_REPORT_LEAKS_MAPPINGS_H

#include "report/leaks/suspect.h"

// The bytes of the mappings that were made in a stretch of time, and are still there.
double mapped_between(const struct leak_search *search, double from, double to);

// Adds a suspect for each line that mapped much of `gain`, the bytes of this growth. Returns the
// share of the growth that is neither in those nor in stacks that are left out.
double blame_mappings(struct leak_search *search, struct growth growth, double gain);

#endif
