// Builds the model from profiles, holding one of them in memory at a time.
#ifndef HEAPSIEVE_REPORT_MODEL_MERGE_H
#define HEAPSIEVE_REPORT_MODEL_MERGE_H

#include "report/load/targets.h"
#include "report/model/model.h"

// There must be a target. Complains and returns false as select_profiles does. Call model_free
// whatever the result.
bool model_load(struct model *model, const struct targets *targets);

// Likewise, and looks for binaries and debug files in these directories too.
bool model_load_with(struct model *model, const struct targets *targets, directory_list symbols);

// Likewise, with threads, samples, size classes, histories, timelines and epochs.
bool model_load_detailed(struct model *model, const struct targets *targets,
                         directory_list symbols);

#endif
