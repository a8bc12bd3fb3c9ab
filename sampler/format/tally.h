// What one sample adds to a site's sums.
//
// Each term is rounded to a multiple of a power of two. Sums of such doubles are exact, up to
// 2^49 bytes, 2^37 blocks and variances of 2^61 and 2^53, so a free takes back just what its block
// added and the live sums never drift.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_TALLY_H
#define HEAPSIEVE_SAMPLER_FORMAT_TALLY_H

#include "sampler/format/layout.h"
#include "sampler/os/system.h"

#include <float.h>

// While a process has allocated less, its estimates are far enough under 2^49 too.
#define HS_EXACT_SUM_BYTES (UINT64_C(1) << 46)

// Cuts the digits off first, so that the conversion itself has nothing to round.
static inline float hs_to_float(double value) {
    union {
        double number;
        uint64_t word;
    } bits = {value};
    bits.word &= UINT64_MAX << (DBL_MANT_DIG - FLT_MANT_DIG);
    return (float)bits.number;
}

// Adding 2^52 quanta pushes all that is finer than one quantum out of a double.
static inline double hs_round_to(double value, double quantum) {
    return (value + quantum * 0x1p52) - quantum * 0x1p52;
}

// A block of s bytes that stands for c = 1/p blocks has variance (s/p)^2 (1 - p) = s^2 c (c - 1).
// Variances are rounded up, which errs towards wider intervals.
static inline struct hs_tally hs_tally_of(uint64_t size_bytes, double count) {
    double size = (double)(int64_t)size_bytes;
    if (count == 1) return (struct hs_tally){size, 1, 0, 1, 0};
    return (struct hs_tally){hs_round_to(size * count, 0x1p-4), hs_round_to(count, 0x1p-16),
                             hs_round_to(size * size * count * (count - 1) + 128, 256), 1,
                             hs_round_to(count * (count - 1) + 0.499, 1)};
}

// An estimate of the peak is of no use below what is live, or above the highest that was seen.
static inline double hs_peak_between(double bytes, double live_bytes, double highest_bytes) {
    return HS_MIN(HS_MAX(bytes, HS_MAX(live_bytes, 0)), highest_bytes);
}

// Whether the heap has been near its peak since a site last changed.
static inline bool hs_rival_is_due(uint64_t changed_ns, const struct hs_header *header) {
    return header->rival_bytes != 0 && header->rival_ns >= changed_ns &&
           header->rival_bytes >= header->near_peak_bytes;
}

// If so, this takes in what the site has had live meanwhile.
static inline void hs_rivals_update(struct hs_rival rivals[2], double live_bytes,
                                    const struct hs_header *header) {
    const struct hs_rival now = {hs_to_float(live_bytes), hs_to_float(header->rival_bytes)};
    double near_bytes = HS_MAX(header->near_peak_bytes, 1);
    if (now.bytes <= rivals[0].bytes || rivals[0].heap_bytes < near_bytes) rivals[0] = now;
    if (now.bytes >= rivals[1].bytes || rivals[1].heap_bytes < near_bytes) rivals[1] = now;
}

// A block that stands for itself alone has no variances, and compilers may not skip adding zero.
static inline void hs_tally_add(struct hs_tally *sum, struct hs_tally term) {
    sum->bytes += term.bytes;
    sum->count += term.count;
    sum->samples += term.samples;
    if (term.variance == 0 && term.count_variance == 0) return;
    sum->variance += term.variance;
    sum->count_variance += term.count_variance;
}

static inline void hs_tally_subtract(struct hs_tally *sum, struct hs_tally term) {
    sum->bytes -= term.bytes;
    sum->count -= term.count;
    sum->variance -= term.variance;
    sum->samples -= term.samples;
    sum->count_variance -= term.count_variance;
    // Should a sum have outgrown exactness, its rounding error leaves with its last sample.
    if (HS_UNLIKELY(sum->variance != 0) && sum->samples == 0) *sum = (struct hs_tally){0};
}

#endif
