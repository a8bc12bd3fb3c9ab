// Finds the suspects in one process's heap.
//
// A line of code is judged first, across all its stacks. If it does not grow, its callers are
// judged apart, since a busy one may hide one that leaks. Last comes all that is left, together.
#ifndef HEAPSIEVE_REPORT_LEAKS_HEAP_H
#define HEAPSIEVE_REPORT_LEAKS_HEAP_H

#include "report/leaks/suspect.h"

// The run must not be too short.
void find_growing_stacks(struct leak_search *search);

// Adds each line that is still open and has live blocks.
void find_unfreed_stacks(struct leak_search *search);

#endif
