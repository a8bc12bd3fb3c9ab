// Random numbers and the two functions of libm that sampling needs. Linking libm would load it
// into every host, and it sets errno. Both are good to a relative error of 1e-9.
#ifndef HEAPSIEVE_SAMPLER_MATHS_H
#define HEAPSIEVE_SAMPLER_MATHS_H

#include <stdint.h>

// SplitMix64. Any state is valid.
static inline uint64_t hs_random(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

// Uniform on (0, 1].
static inline double hs_uniform(uint64_t *state) {
    return (double)(int64_t)((hs_random(state) >> 11) + 1) * 0x1p-53;
}

// ln(x), for a normal x > 0.
double hs_log(double x);

// 1 - exp(-x), for x >= 0, without cancellation near zero.
double hs_one_minus_exp(double x);

#endif
