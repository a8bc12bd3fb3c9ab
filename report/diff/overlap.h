// The most that the processes of a run may have held together: the largest sum of the own peaks of
// those that were alive at one time. A process lives until it was last seen.
#ifndef HEAPSIEVE_REPORT_DIFF_OVERLAP_H
#define HEAPSIEVE_REPORT_DIFF_OVERLAP_H

#include "report/diff/noise.h"
#include "report/diff/runs.h"

// Whether the view is of peaks, and a run on either side has several processes.
bool sums_peaks(const struct model models[SIDES], const struct runs runs[SIDES], enum view view);

// Measured, but not tested.
struct change overlap_change(const struct model models[SIDES], const struct runs runs[SIDES],
                             enum view view);

#endif
