#include "report/leaks/series.h"

#include <math.h>

void series_add(struct series *series, double seconds, double bytes) {
    if (seconds > series_end(series)) {
        series->last += series->last < MOST_STEPS;
        series->seconds[series->last] = seconds;
    }
    series->bytes[series->last] = bytes;
}

size_t series_point(const struct series *series, double share) {
    double seconds = share * series_end(series);
    size_t point = 0;
    while (point + 1 < series->last &&
           series->seconds[point + 1] - seconds < seconds - series->seconds[point])
        point++;
    return point;
}

double series_high(const struct series *series, size_t from, size_t to) {
    double high = series->bytes[from];
    for (size_t i = from; i <= to; i++) high = fmax(high, series->bytes[i]);
    return high;
}

double series_fall(const struct series *series, size_t from) {
    double high = 0, fall = 0;
    for (size_t i = from; i <= series->last; i++) {
        high = fmax(high, series->bytes[i]);
        fall = fmax(fall, high - series->bytes[i]);
    }
    return fall;
}

bool series_drop_cleanup(struct series *series) {
    size_t first = series_point(series, CLEANUP_SHARE), top = series->last;
    double high = series_high(series, first, series->last);
    if (series->bytes[series->last] >= high / 2) return false;
    while (top > first && series->bytes[top] < 0.75 * high) top--;
    series->last = top;
    return true;
}
