// A view's sum over all sites. Total bytes are counted as far as they can be, and the rest
// estimated.
#ifndef HEAPSIEVE_REPORT_DIFF_WHOLE_H
#define HEAPSIEVE_REPORT_DIFF_WHOLE_H

#include "report/diff/noise.h"
#include "report/diff/runs.h"

// The gap at which a site with few samples, or none, was probably sampled, as it weighs in the
// mean.
double usual_interval_bytes(const struct model *model, const struct runs *runs, enum view view);

// Measured and tested.
struct change whole_change(const struct model models[SIDES], const struct runs runs[SIDES],
                           enum view view);

#endif
