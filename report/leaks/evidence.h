// Gathers what the model holds about some stacks of one process.
#ifndef HEAPSIEVE_REPORT_LEAKS_EVIDENCE_H
#define HEAPSIEVE_REPORT_LEAKS_EVIDENCE_H

#include "report/leaks/run.h"

// What belongs to one of the model's parts. The lists end in NONE.
struct part_details {
    uint32_t first_sample;
    uint32_t first_class;
    uint32_t main_class;   // the hs_size_class_of in which it allocated most, or NONE
    double newest_seconds; // when its youngest live sample was allocated, or zero
};

struct details_index {
    const struct model *model;
    struct part_details *parts;
    uint32_t *next_sample;
    uint32_t *next_class;
};

struct details_index details_index_new(const struct model *model);
void details_index_free(struct details_index *index);

typedef VECTOR(uint32_t) part_list;

struct evidence {
    const struct run *run;
    struct sums sums;
    struct series history; // live bytes at the checkpoints, and then at the last event
    double freed_bytes[HS_LIFETIME_CLASSES];
    double freed_classes[HS_LIFETIME_CLASSES]; // those bytes, each times its hs_size_class_of
    double longest_life_seconds;           // of a sample that was freed; infinite if not recorded
    VECTOR(const struct sample *) samples; // those that are live
    bool has_history;
    bool has_lifetimes;
    bool has_samples;
};

// The parts are all of the run's process.
struct evidence evidence_of(const struct details_index *index, const struct run *run,
                            part_list parts);
void evidence_free(struct evidence *evidence);

// The live samples that were allocated in a stretch of time, as one tally. Adds the squares of
// their bytes to `squares`, unless that is NULL.
struct hs_tally kept_between(const struct evidence *evidence, double from, double to,
                             double *squares);
double kept_before(const struct evidence *evidence, double seconds);

// What such a tally says of the noise, pools apart. `squares` may be zero if it is not known.
enum { SURE_SAMPLES = 12 }; // that a gain must be worth
struct noise noise_of(struct hs_tally tally, double squares);

unsigned lifetime_class(double seconds);

// The bytes that were freed at an age of at least this, or a bound on them.
double freed_late_bytes(const struct evidence *evidence, double age);

// A part's live bytes at the checkpoint nearest to a time, or from the last event on, now.
double part_live_bytes(const struct model *model, const struct run *run, uint32_t part,
                       double seconds);

// The live bytes of a part that were allocated from one time up to another.
double part_kept_bytes(const struct details_index *index, uint32_t part, double from, double to);

static inline double born_seconds(const struct sample *sample) {
    return (double)sample->born_ns / 1e9;
}

#endif
