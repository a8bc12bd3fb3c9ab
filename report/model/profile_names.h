// Names the frames of one profile, from the best source for each: the names inside a snapshot, the
// module's files, or the process's perf map.
#ifndef HEAPSIEVE_REPORT_MODEL_PROFILE_NAMES_H
#define HEAPSIEVE_REPORT_MODEL_PROFILE_NAMES_H

#include "report/load/file.h"
#include "report/model/naming.h"

// Each array is beside the profile's vector of the same name.
struct profile_names {
    uint32_t *modules;              // the model's
    enum symbol_quality *qualities; // beside the modules that have frames
    uint32_t *frames;               // the model's innermost frame
};

struct profile_names name_profile(struct naming *naming, const struct profile_file *file);
void profile_names_free(struct profile_names *names);

#endif
