// Bytes over time, and what is known of their noise: all that a test of growth is given.
#ifndef HEAPSIEVE_REPORT_LEAKS_SERIES_H
#define HEAPSIEVE_REPORT_LEAKS_SERIES_H

#include <stdbool.h>
#include <stddef.h>

#define CLEANUP_SHARE 0.85 // of the time, after which a program may be cleaning up

enum { MOST_STEPS = 64, FEWEST_STEPS = 6 };

// Times rise strictly from zero. All zero is the one point at the origin.
struct series {
    size_t last;
    double seconds[MOST_STEPS + 1];
    double bytes[MOST_STEPS + 1];
};

// A sample that stands for w bytes and was drawn with probability p adds w^2 (1 - p) to the
// variance of a sum. So a sum of B bytes has the variance B * error_bytes.
struct noise {
    double sample_bytes;    // the mean of w, by bytes
    double error_bytes;     // the mean of w (1 - p), by bytes
    double least_bytes;     // no smaller gain is sure
    double pool_bytes;      // the most that was live at once and has been freed since
    double freed_bytes;     // what was live half way through and has been freed since
    bool waits_ever_longer; // its blocks do, as in a queue that falls behind
};

// Adds a point. One that is no later than the last replaces the last's bytes.
void series_add(struct series *series, double seconds, double bytes);

static inline double series_end(const struct series *series) {
    return series->seconds[series->last];
}

// The point nearest to a share of the whole time, other than the last.
size_t series_point(const struct series *series, double share);

// The most bytes from one point to another, both included.
double series_high(const struct series *series, size_t from, size_t to);

// The deepest drop between any two points from this one on.
double series_fall(const struct series *series, size_t from);

// Drops the last points if most of the bytes went in them, as when a program cleans up to exit.
// Returns whether it did.
bool series_drop_cleanup(struct series *series);

#endif
