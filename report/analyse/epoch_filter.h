// Narrows a detailed model's live view to the blocks that were allocated in an epoch.
#ifndef HEAPSIEVE_REPORT_ANALYSE_EPOCH_FILTER_H
#define HEAPSIEVE_REPORT_ANALYSE_EPOCH_FILTER_H

#include "report/model/model.h"

// Takes every epoch that a mark gave this name. If there is none, `name` may be an epoch's number,
// from 1, or OPEN_EPOCH. Adds notices that say what was done. Complains and returns false if no
// process has such an epoch.
bool keep_epoch(struct model *model, const char *name);

// The index of the first epoch that had not ended at a block's birth.
size_t epoch_of(const struct process *process, const struct sample *sample);

#endif
