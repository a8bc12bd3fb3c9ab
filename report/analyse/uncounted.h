// What the counted total lacks. A process that is running or was killed has yet to count its
// threads' open buffers, though its samples include them.
#ifndef HEAPSIEVE_REPORT_ANALYSE_UNCOUNTED_H
#define HEAPSIEVE_REPORT_ANALYSE_UNCOUNTED_H

#include "report/model/model.h"

// The most bytes that the counted total of these processes may lack. They must be unfiltered.
double uncounted_bytes(const struct process *processes, size_t count);

// A process's total bytes and their variance: from its count, or from its samples if they tell
// more.
struct hs_tally best_total(const struct process *process);

#endif
