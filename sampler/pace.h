// How fast a thread allocates, and so how large its next buffer should be.
#ifndef HEAPSIEVE_SAMPLER_PACE_H
#define HEAPSIEVE_SAMPLER_PACE_H

#include <stdint.h>

// Bytes allocated lately: each byte counts less as it ages, by a factor e every HS_PACE_WINDOW_NS.
// At a steady rate this settles at the rate times the window. All zero is valid.
struct hs_pace {
    double recent_bytes;
    uint64_t updated_ns;
};

#define HS_PACE_WINDOW_NS 50e6

// Adds bytes that were allocated at an even rate since the last call.
void hs_pace_add(struct hs_pace *pace, double bytes, uint64_t now_ns);

// About 10 ms of allocation: safepoints stay rare, and settings fresh.
uint64_t hs_pace_buffer_bytes(const struct hs_pace *pace);

#endif
