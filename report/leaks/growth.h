// Decides whether some stacks' live bytes keep growing.
//
// Blocks that have outlived all that the stacks usually free are the best evidence, since churn
// adds no noise to them. Where blocks are freed at any age, as in a backlog or a buffer that is
// reallocated, the history of live bytes has to tell.
#ifndef HEAPSIEVE_REPORT_LEAKS_GROWTH_H
#define HEAPSIEVE_REPORT_LEAKS_GROWTH_H

#include "report/leaks/history.h"

// The run must not be too short.
struct growth judge_growth(const struct evidence *evidence, enum scope scope);

#endif
