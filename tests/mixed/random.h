// SplitMix64, so that a seed means the same on every system.
#ifndef HEAPSIEVE_TESTS_MIXED_RANDOM_H
#define HEAPSIEVE_TESTS_MIXED_RANDOM_H

#include <stdint.h>

static inline uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

#endif
