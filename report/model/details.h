// Brings a profile's threads, samples, size classes, histories, timeline and epochs into the model.
#ifndef HEAPSIEVE_REPORT_MODEL_DETAILS_H
#define HEAPSIEVE_REPORT_MODEL_DETAILS_H

#include "report/model/model.h"

// Sets `seen_ns` of a running process. It comes before the slow work of naming, in which the
// profile that was read grows old.
void see_age(struct process *process);

// For the process that is about to join the model. `parts` has the model's part, or NONE, for each
// of the profile's sites.
void add_details(struct model *model, struct process *process, const struct profile *profile,
                 const uint32_t *parts);

// A part's live bytes at a checkpoint of its process: see hs_history_shift. If the part
// `lacks_history`, this is right only after its `changed_ns`.
double live_at(const struct model *model, const struct site_part *part, uint64_t ns);

// The bytes that a sampled block stands for.
static inline double sample_weight_bytes(const struct sample *sample) {
    return (double)sample->size_bytes * sample->count;
}

#endif
