// Makes room in a full live set without biasing it.
//
// Given a threshold, a sample that stands for w bytes, fewer than that, survives with probability
// q = w / threshold and then stands for w / q. Its expected weight is unchanged, heavy samples are
// spared, and the survivors come out equal, which is what keeps the variance least.
#ifndef HEAPSIEVE_SAMPLER_THINNING_H
#define HEAPSIEVE_SAMPLER_THINNING_H

#include <stddef.h>
#include <stdint.h>

// The samples that the live set may hold under this bound on memory.
size_t hs_thinning_limit(uint64_t max_size_bytes);

// A block of no bytes weighs as if it had one.
static inline double hs_sample_weight(uint64_t size_bytes, double count) {
    return (double)(int64_t)(size_bytes ? size_bytes : 1) * count;
}

// A histogram of the live samples, by the highest bit of their weight. All zero is empty.
enum { HS_WEIGHT_POWERS = 63 };
struct hs_weights {
    float bytes[HS_WEIGHT_POWERS];
    uint32_t samples[HS_WEIGHT_POWERS];
    uint32_t all_samples;
};

void hs_weights_add(struct hs_weights *weights, double weight);

// The least power of two that is expected to leave at most three quarters of the samples.
double hs_thinning_threshold(const struct hs_weights *weights);

#endif
