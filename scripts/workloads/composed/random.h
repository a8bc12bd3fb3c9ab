// Seeded random numbers (SplitMix64).
#ifndef HEAPSIEVE_COMPOSED_RANDOM_H
#define HEAPSIEVE_COMPOSED_RANDOM_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

static inline double between(struct random *random, double low, double high) {
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

// Each doubling is as likely as any other.
static inline double spread(struct random *random, double low, double high) {
    return low * pow(high / low, between(random, 0, 1));
}

// Both ends are included.
static inline int whole(struct random *random, int low, int high) {
    return low + (int)(random_bits(random) % (uint64_t)(high - low + 1));
}

static inline bool chance(struct random *random, double share) {
    return between(random, 0, 1) < share;
}

#endif
