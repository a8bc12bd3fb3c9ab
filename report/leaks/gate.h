// The rule of `leaks --fail-above`.
#ifndef HEAPSIEVE_REPORT_LEAKS_GATE_H
#define HEAPSIEVE_REPORT_LEAKS_GATE_H

#include "report/leaks/leaks.h"

struct leak_limit {
    const char *text; // as typed, or NULL for no limit
    double bytes;
    double seconds; // in which they may be gained, or zero if the limit is a size
};

// Reads a size or a rate. Complains if it is neither.
bool leak_limit_parse(const char *text, struct leak_limit *limit);

// Returns the exit status, and complains unless it is STATUS_OK. That takes a profile that could
// see and no sign of passing the limit. What is sure to pass it gives STATUS_LIMIT_EXCEEDED, and
// all else STATUS_BAD_INPUT.
int gate_leaks(const struct leaks *leaks, struct leak_limit limit);

#endif
