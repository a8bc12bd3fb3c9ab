// Finds the suspects in one process's heap.
//
// A line of code is judged first, across all its stacks. If it does not grow, its callers are
// judged apart, since a busy one may hide one that leaks. Last comes all that is left, together.
#ifndef HEAPSIEVE_REPORT_LEAKS_HEAP_H
#define HEAPSIEVE_REPORT_LEAKS_HEAP_H

#include "report/leaks/steps.h"
#include "report/leaks/suspect.h"

// The run must not be too short.
void find_growing_stacks(struct leak_search *search);

// Looks among the lines that are still open for those that rose late, with no trend. If the process
// is known to have ended they become suspects. Otherwise it may have just loaded some data, and
// their sum is returned.
struct steps find_late_steps(struct leak_search *search);

// Adds each line that is still open and has live blocks.
void find_unfreed_stacks(struct leak_search *search);

#endif
