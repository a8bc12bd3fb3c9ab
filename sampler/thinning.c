#include "sampler/thinning.h"

// Beyond this many samples a sharper estimate is seldom worth the filter's false positives, so the
// limit grows more slowly with the bound.
enum { PLENTY = 32768 };

size_t hs_thinning_limit(uint64_t max_size_bytes) {
    size_t most = max_size_bytes / 1024, wanted = max_size_bytes / 2048;
    if (wanted < PLENTY) wanted = PLENTY;
    return wanted < most ? wanted : most;
}

void hs_weights_add(struct hs_weights *weights, double weight) {
    int power =
        63 - __builtin_clzll(weight < 0x1p62 ? (uint64_t)(int64_t)weight : UINT64_C(1) << 62);
    weights->bytes[power] += (float)weight;
    weights->samples[power]++;
    weights->all_samples++;
}

double hs_thinning_threshold(const struct hs_weights *weights) {
    double all = weights->all_samples, heavy = all, light_bytes = 0, threshold = 1;
    for (int power = 0; power < HS_WEIGHT_POWERS && heavy + light_bytes / threshold > all * 0.75;
         power++) {
        heavy -= weights->samples[power];
        light_bytes += weights->bytes[power];
        threshold *= 2;
    }
    return threshold;
}
