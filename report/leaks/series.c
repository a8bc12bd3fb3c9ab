#include "report/leaks/series.h"

#include <math.h>

#define CHANGE_SURPRISE 12 // chance alone seldom reaches this, at the best of 32 places
#define CHANGE_FACTOR 1.5  // a smaller change of pace is averaged over

size_t series_point_at(const struct series *series, double seconds) {
    size_t point = 0;
    while (point + 1 < series->last &&
           series->seconds[point + 1] - seconds < seconds - series->seconds[point])
        point++;
    return point;
}

double series_gain(const struct series *series, size_t from) {
    return series->bytes[series->last] - series->bytes[from];
}

double series_span(const struct series *series, size_t from) {
    return series->seconds[series->last] - series->seconds[from];
}

double series_fall(const struct series *series) {
    double high = 0, fall = 0;
    for (size_t i = 0; i <= series->last; i++) {
        high = fmax(high, series->bytes[i]);
        fall = fmax(fall, high - series->bytes[i]);
    }
    return fall;
}

double surprise(double a, double b, double share) {
    return 2 * ((a > 0 ? a * log(a / ((a + b) * share)) : 0) +
                (b > 0 ? b * log(b / ((a + b) * (1 - share))) : 0));
}

// Returns `from` if the pace has not clearly changed since then.
static size_t likeliest_change(const struct series *series, size_t from, size_t latest,
                               double sample_bytes) {
    size_t best = from;
    double most = CHANGE_SURPRISE;
    for (size_t i = from + 1; i <= latest; i++) {
        double before = fmax(series->bytes[i] - series->bytes[from], 0) / sample_bytes;
        double after = fmax(series_gain(series, i), 0) / sample_bytes;
        double share = series_span(series, i) / series_span(series, from);
        double early = before / (1 - share), late = after / share;
        double found = surprise(after, before, share);
        if (!(found > most) || fmax(early, late) < CHANGE_FACTOR * fmin(early, late)) continue;
        most = found;
        best = i;
    }
    return best;
}

size_t series_onset(const struct series *series, size_t latest, double sample_bytes) {
    size_t onset = 0;
    for (size_t next; (next = likeliest_change(series, onset, latest, sample_bytes)) != onset;)
        onset = next;
    return onset;
}

bool series_is_steady(const struct series *series, size_t from) {
    double third = series_span(series, from) / 3, gain = series_gain(series, from);
    double two = series_gain(series, series_point_at(series, series->seconds[from] + third));
    double one = series_gain(series, series_point_at(series, series->seconds[from] + 2 * third));
    return gain > 0 && fmin(fmin(gain - two, two - one), one) >= gain / 24;
}
