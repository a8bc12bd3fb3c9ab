// The test for buffers that are replaced by larger ones when full: is the next resize overdue?
//
// Buffers that grow by the factor g and now have the size L have had L g / (g - 1) bytes allocated
// in all, which gives g. They were full at L / g when they were last resized, which gives the rate
// and the time at which they are full again. That needs no history without noise, and holds for one
// buffer or for thousands.
#ifndef HEAPSIEVE_REPORT_LEAKS_RESIZES_H
#define HEAPSIEVE_REPORT_LEAKS_RESIZES_H

#include "report/leaks/series.h"
#include "report/leaks/verdict.h"

// `resized_seconds` is when half of the live bytes had been allocated, or NAN if that is not known.
struct growth judge_resizes(const struct series *series, const struct noise *noise,
                            double allocated_bytes, double resized_seconds);

#endif
