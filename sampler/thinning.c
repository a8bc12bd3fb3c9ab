#include "sampler/thinning.h"

// Beyond this many samples a sharper estimate is seldom worth the filter's false positives, so the
// limit grows more slowly with the bound.
enum { PLENTY = 32768, POWERS = 63 };

size_t hs_thinning_limit(uint64_t max_size_bytes) {
    size_t most = max_size_bytes / 1024, wanted = max_size_bytes / 2048;
    if (wanted < PLENTY) wanted = PLENTY;
    return wanted < most ? wanted : most;
}

double hs_thinning_threshold(const struct hs_live *live) {
    // By the highest bit of their weight.
    float bytes[POWERS] = {0};
    uint32_t samples[POWERS] = {0};
    for (uint32_t number = 1; number <= live->highest; number++) {
        const struct hs_live_sample *sample = hs_live_at(live, number);
        if (!sample->address) continue;
        double weight = hs_sample_weight(sample);
        int power =
            63 - __builtin_clzll(weight < 0x1p62 ? (uint64_t)(int64_t)weight : UINT64_C(1) << 62);
        bytes[power] += (float)weight;
        samples[power]++;
    }
    double all = (double)live->indexed, heavy = all, light_bytes = 0, threshold = 1;
    for (int power = 0; power < POWERS && heavy + light_bytes / threshold > all * 0.75; power++) {
        heavy -= samples[power];
        light_bytes += bytes[power];
        threshold *= 2;
    }
    return threshold;
}
