// Finds processes that ended badly after, where their like before did not. Work that they left
// undone looks like a saving.
//
// Processes are alike if they ran a program of the same name, and both or neither came of a fork
// without exec. The names that only one side has count as one, since a program may be renamed.
#ifndef HEAPSIEVE_REPORT_DIFF_ENDINGS_H
#define HEAPSIEVE_REPORT_DIFF_ENDINGS_H

#include "report/diff/noise.h"
#include "report/diff/runs.h"

// Tells of the first such process, or returns NULL. The caller frees it.
char *describe_new_failure(const struct model models[SIDES], const struct runs runs[SIDES]);

#endif
