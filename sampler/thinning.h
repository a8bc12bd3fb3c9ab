// Makes room in a full live set without biasing it.
//
// Given a threshold, a sample that stands for w bytes, fewer than that, survives with probability
// q = w / threshold and then stands for w / q. Its expected weight is unchanged, heavy samples are
// spared, and the survivors come out equal, which is what keeps the variance least.
#ifndef HEAPSIEVE_SAMPLER_THINNING_H
#define HEAPSIEVE_SAMPLER_THINNING_H

#include "sampler/record/live.h"

// The samples that the live set may hold under this bound on memory.
size_t hs_thinning_limit(uint64_t max_size_bytes);

// A block of no bytes weighs as if it had one.
static inline double hs_sample_weight(const struct hs_live_sample *sample) {
    return (double)(int64_t)(sample->size_bytes ? sample->size_bytes : 1) * sample->count;
}

// The least power of two that is expected to leave at most three quarters of the samples.
double hs_thinning_threshold(const struct hs_live *live);

#endif
