// Estimates the peak without the bias of a maximum.
//
// The highest of many noisy estimates runs high, because the noise chooses the moment. So there are
// two estimates of the live heap, whose noises are uncorrelated. Each chooses a moment, at which
// the other is read, and the peak is the mean of the two readings.
//
// A sample of weight w and variance v adds w + d to one and w - d to the other, by the toss of a
// coin, with d = sqrt(v). Their covariance is then Var(w) - E(d^2) = 0. A small block counts twice
// in one and not in the other, and a block that was sure to be sampled counts once in both.
#ifndef HEAPSIEVE_SAMPLER_SPLIT_H
#define HEAPSIEVE_SAMPLER_SPLIT_H

#include "sampler/format/tally.h"
#include "sampler/os/table.h"

// All zero is empty.
struct hs_split {
    double offset_bytes; // the sum of the live samples' d, with their signs
    double highest_bytes[2];
    double read_bytes[2]; // the other estimate, when this one was highest
};

// A sample's signed d. The coin is a hash of something that the sample keeps.
static inline double hs_split_offset(struct hs_tally tally, uint32_t coin) {
    double bytes = hs_round_to(hs_sqrt(tally.variance), 0x1p-4);
    return hs_hash(0, coin, 0) >> 32 & 1 ? bytes : -bytes;
}

// To be called as the live heap grows. Returns whether the peak has changed.
static inline bool hs_split_update(struct hs_split *split, double live_bytes) {
    const double halves[2] = {live_bytes + split->offset_bytes, live_bytes - split->offset_bytes};
    bool has_changed = false;
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        if (HS_LIKELY(halves[i] <= split->highest_bytes[i])) continue;
        split->highest_bytes[i] = halves[i];
        split->read_bytes[i] = halves[!i];
        has_changed = true;
    }
    return has_changed;
}

static inline double hs_split_peak(const struct hs_split *split) {
    return (split->read_bytes[0] + split->read_bytes[1]) / 2;
}

#endif
