// Whether a model could see what a view is meant to show. No gate passes if it could not.
#ifndef HEAPSIEVE_REPORT_ANALYSE_BLIND_SPOT_H
#define HEAPSIEVE_REPORT_ANALYSE_BLIND_SPOT_H

#include "report/model/model.h"

// Why the view may lack much of what the program did, or NULL. The text follows "the profile", and
// has no full stop at its end.
const char *blind_spot(const struct model *model, enum view view);

// Likewise, but memory outside the heap is no reason. It is for a caller that judges that itself.
const char *missed_allocations(const struct model *model, enum view view);

// Whether a header's notices alone are such a reason, for the views of the heap.
bool notices_miss_allocations(uint32_t notices);

#endif
