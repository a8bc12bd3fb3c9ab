// Pairs a function that is gone with a new one that took its place, so that a rename is no change.
// The two must share a caller, and be alike in two more ways: the bytes that they allocate, the
// mean size of their blocks, their source file, or their line. Bytes that are well measured count
// twice.
#ifndef HEAPSIEVE_REPORT_DIFF_RENAMES_H
#define HEAPSIEVE_REPORT_DIFF_RENAMES_H

#include "report/diff/matching.h"
#include "report/diff/runs.h"

struct rename {
    const char *names[SIDES];
};

typedef VECTOR(struct rename) rename_list;

// Gives the frames from before their new names. The caller frees the items.
rename_list pair_renamed(const struct model models[SIDES], const struct runs runs[SIDES],
                         struct matching *matching);

#endif
