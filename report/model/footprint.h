// Holds a process's resident memory against what its profile explains. Each doubt counts in the
// profile's favour, so what is left is a lower bound on the memory that it did not see.
#ifndef HEAPSIEVE_REPORT_MODEL_FOOTPRINT_H
#define HEAPSIEVE_REPORT_MODEL_FOOTPRINT_H

#include "report/load/file.h"
#include "report/model/model.h"

// For a process that has its sums. The result is not final until footprints_settle.
struct footprint footprint_of(const struct profile_file *file, const struct sums *sums);

// Once all processes are there: a forked child does not answer for its parent's memory.
void footprints_settle(struct model *model);

#endif
