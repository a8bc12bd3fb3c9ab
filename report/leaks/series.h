// Bytes over time, and the arithmetic that the tests of growth share.
#ifndef HEAPSIEVE_REPORT_LEAKS_SERIES_H
#define HEAPSIEVE_REPORT_LEAKS_SERIES_H

#include "report/leaks/growth.h"

// Times rise strictly from zero, and there are at least two.
struct series {
    size_t last;
    double seconds[MOST_POINTS];
    double bytes[MOST_POINTS];
};

// The point nearest to a time, other than the last.
size_t series_point_at(const struct series *series, double seconds);

// From a point to the last.
double series_gain(const struct series *series, size_t from);
double series_span(const struct series *series, size_t from);

// The deepest drop from any earlier point.
double series_fall(const struct series *series);

// The point from which the series has kept its present pace, which is `latest` at the latest.
size_t series_onset(const struct series *series, size_t latest, double sample_bytes);

// Whether each third of the time since a point had a part in the gain, so that it is no mere step.
bool series_is_steady(const struct series *series, size_t from);

// Twice the log of the likelihood ratio, for counts a and b against a's expected share of them.
double surprise(double a, double b, double share);

#endif
