// A view's sum over all sites. Total bytes are counted as far as they can be, and the rest
// estimated.
#ifndef HEAPSIEVE_REPORT_DIFF_WHOLE_H
#define HEAPSIEVE_REPORT_DIFF_WHOLE_H

#include "report/diff/noise.h"
#include "report/diff/runs.h"

// What one more sample would probably have added to the mean of a site that has few, or none. A
// count depends on the sizes of the blocks that were `seen` there.
double missed_by_site(const struct model *model, const struct runs *runs, enum view view,
                      const struct hs_tally *seen);

// Measured and tested.
struct change whole_change(const struct model models[SIDES], const struct runs runs[SIDES],
                           enum view view, enum measure measure);

#endif
