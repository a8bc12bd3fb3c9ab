// The rules of --fail-above. Each returns the exit status, and complains unless it is STATUS_OK:
// STATUS_LIMIT_EXCEEDED, or STATUS_BAD_INPUT for profiles that are blind or too thin to tell.
#ifndef HEAPSIEVE_REPORT_DIFF_GATE_H
#define HEAPSIEVE_REPORT_DIFF_GATE_H

#include "report/diff/comparison.h"

struct limit {
    const char *text; // as typed, or NULL for no limit
    double bytes;     // or blocks, if it was read as a count
    double share;     // of what there was before
};

// Reads a size, or if `takes_percent` a percentage too. Complains if it is neither.
bool limit_parse(const char *text, bool takes_percent, struct limit *limit);

// Likewise for the limit's own text, if it has one. A count's k, M and G are powers of 1000.
bool limit_parse_in(enum measure measure, bool takes_percent, struct limit *limit);

// Holds the growth from before to after to the limit.
int gate_change(const struct comparison *comparison, struct limit limit);

// Holds one view of one model to the limit.
int gate_budget(const struct model *model, enum view view, struct limit limit);

#endif
