#include "report/analyse/cost.h"

#include <math.h>

const char *const phase_names[HS_COST_PHASES] = {
    [HS_COST_WALK] = "walk",
    [HS_COST_RECORD] = "record",
    [HS_COST_FREE] = "free",
    [HS_COST_SAFEPOINT] = "safepoint",
};

// Timed passes are samples, each weighing its time over the chance that it was timed.
struct phase_cost phase_cost_of(const struct hs_cost *cost) {
    struct phase_cost result = {.total_ns = (double)cost->timed_ns * HS_TIMED_ONE_IN};
    double variance = 0, heaviest_ns = 0;
    for (int i = 0; i < HS_COST_CLASSES; i++) {
        if (!cost->timings[i]) continue;
        heaviest_ns = ldexp(1.5, i) * HS_TIMED_ONE_IN;
        variance += (double)cost->timings[i] * heaviest_ns * heaviest_ns;
        result.timed_passes += (double)cost->timings[i];
    }
    result.mean_ns = (double)cost->timed_ns / fmax(result.timed_passes, 1);
    result.interval = interval_of(result.total_ns, variance, heaviest_ns);
    return result;
}
