#include "sampler/pace.h"

#include "sampler/maths.h"

enum { LEAST_BUFFER_BYTES = 4 << 10, MOST_BUFFER_BYTES = 256 << 10 };

void hs_pace_add(struct hs_pace *pace, double bytes, uint64_t now_ns) {
    int64_t elapsed_ns = (int64_t)(now_ns - pace->updated_ns);
    if (elapsed_ns <= 0) {
        pace->recent_bytes += bytes;
        return;
    }
    // Over x windows the old bytes fade by exp(-x), and the new ones by (1 - exp(-x)) / x.
    double x = (double)elapsed_ns * (1 / HS_PACE_WINDOW_NS);
    double kept = x < 0.01 ? 1 - x / 2 : hs_one_minus_exp(x) / x;
    pace->recent_bytes = pace->recent_bytes * (1 - kept * x) + bytes * kept;
    pace->updated_ns = now_ns;
}

uint64_t hs_pace_buffer_bytes(const struct hs_pace *pace) {
    double bytes = pace->recent_bytes * (10e6 / HS_PACE_WINDOW_NS);
    if (bytes > MOST_BUFFER_BYTES) return MOST_BUFFER_BYTES;
    return bytes > LEAST_BUFFER_BYTES ? (uint64_t)(int64_t)bytes : LEAST_BUFFER_BYTES;
}
