// Judges some stacks by the history of their live bytes, whatever the ages of their blocks.
#ifndef HEAPSIEVE_REPORT_LEAKS_HISTORY_H
#define HEAPSIEVE_REPORT_LEAKS_HISTORY_H

#include "report/leaks/evidence.h"

// What the stacks have in common.
enum scope {
    SCOPE_LINE,
    SCOPE_CALLER, // of a line that does not grow; there are many such, so their history proves less
    SCOPE_REST,   // nothing
};

// The evidence must have a history. With `skips_unfreed`, stacks that have freed no block that was
// live at a checkpoint are taken as healthy: their old blocks tell the same, and better.
struct growth judge_history(const struct evidence *evidence, enum scope scope, bool skips_unfreed);

#endif
