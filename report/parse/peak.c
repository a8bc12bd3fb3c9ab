#include "report/parse/peak.h"

#include "report/base/interval.h"
#include "sampler/format/tally.h"

#include <math.h>

enum { MOST_ROUNDS = 32 };

// The share of the timeline in which the heap came this high.
static double share_above(const struct hs_timeline *timeline, double bytes) {
    if (!timeline || !timeline->count) return 0;
    double points = 0;
    for (size_t i = 0; i < timeline->count; i++)
        points += timeline->points[i].highest_bytes >= bytes;
    return points / timeline->count;
}

// For a profile that has no split peak. While the heap was near its peak, its samples were replaced
// some n times over. The highest of n estimates lies about k = sqrt(2 ln n) deviations above their
// mean m, and a deviation is sqrt(m w) for samples of weight w. This solves m + k sqrt(m w) = peak.
static double guess_peak(const struct profile *profile, struct hs_tally peak) {
    double near = share_above(profile->timeline, peak.bytes - 2 * sqrt(peak.variance));
    double n = 1 + near * fmax((double)profile->header.samples / fmax(peak.samples, 1) - 1, 0);
    double half = sqrt(2 * log(n) * peak.variance / peak.bytes) / 2;
    return pow(sqrt(half * half + peak.bytes) - half, 2);
}

// The sites' errors add up to the excess, so each is expected to have a part in proportion to its
// variance. One that has less to give leaves the rest to the others.
static double excess_per_variance(const struct profile *profile, double excess_bytes) {
    double rate = 0, before = -1;
    for (int round = 0; round < MOST_ROUNDS && rate > before; round++) {
        double bytes = excess_bytes, variance = 0;
        for (size_t i = 0; i < profile->sites.count; i++) {
            const struct hs_tally *peak = &profile->sites.items[i].views[VIEW_PEAK];
            if (rate * peak->variance >= peak->bytes)
                bytes -= peak->bytes;
            else
                variance += peak->variance;
        }
        before = rate;
        if (variance > 0) rate = bytes / variance;
    }
    return rate;
}

static void remove_bias(struct profile *profile) {
    struct hs_header *header = &profile->header;
    struct hs_tally peak = {0};
    double live_bytes = 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        hs_tally_add(&peak, profile->sites.items[i].views[VIEW_PEAK]);
        live_bytes += profile->sites.items[i].views[VIEW_LIVE].bytes;
    }
    if (peak.variance <= 0 || peak.bytes <= 0) return;
    double bytes =
        header->split_peak_bytes > 0 ? header->split_peak_bytes : guess_peak(profile, peak);
    double rate =
        excess_per_variance(profile, peak.bytes - hs_peak_between(bytes, live_bytes, peak.bytes));
    for (size_t i = 0; i < profile->sites.count; i++) {
        struct profile_site *site = &profile->sites.items[i];
        struct hs_tally *tally = &site->views[VIEW_PEAK];
        double share =
            tally->bytes > 0 ? fmin(fmax(rate * tally->variance / tally->bytes, 0), 1) : 0;
        site->peak_bytes.excess = share * tally->bytes;
        site->peak_count.excess = share * tally->count;
        tally->bytes -= site->peak_bytes.excess;
        tally->count -= site->peak_count.excess;
        header->peak_bytes = fmax(header->peak_bytes - site->peak_bytes.excess, 0);
    }
}

// Only what lies outside the site's own interval counts. Otherwise the chance samples of a line's
// many stacks would add up to a margin that says nothing.
static void allow_for_rivals(struct profile_site *site, const struct hs_header *header) {
    const struct hs_tally *peak = &site->views[VIEW_PEAK], *total = &site->views[VIEW_TOTAL];
    double bytes[2] = {peak->bytes, peak->bytes};
    for (int i = 0; i < 2; i++) {
        struct hs_rival rival = site->rivals[i];
        if (rival.heap_bytes > 0 && rival.heap_bytes >= header->near_peak_bytes &&
            rival.bytes >= 0 && rival.bytes <= total->bytes)
            bytes[i] = rival.bytes;
    }
    if (bytes[0] >= peak->bytes && bytes[1] <= peak->bytes) return;
    struct interval own = corrected_interval_of(peak->bytes, site->peak_bytes.excess,
                                                peak->variance, site->max_interval_bytes);
    if (bytes[1] > own.high) bytes[1] += sqrt(bytes[1] * total->variance / total->bytes);
    site->peak_bytes.below = fmax(own.low - bytes[0], 0);
    site->peak_bytes.above = fmax(bytes[1] - own.high, 0);
    if (own.low > 0) site->peak_count.below = peak->count * site->peak_bytes.below / own.low;
    site->peak_count.above = total->count * site->peak_bytes.above / total->bytes;
}

void correct_peak(struct profile *profile) {
    remove_bias(profile);
    for (size_t i = 0; i < profile->sites.count; i++)
        allow_for_rivals(&profile->sites.items[i], &profile->header);
}
