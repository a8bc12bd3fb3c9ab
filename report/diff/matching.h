// Gives the frames of two models names that outlive a rebuild. A frame goes by its function. One
// without a name goes by its address where both sides ran the same build, and else by its file.
#ifndef HEAPSIEVE_REPORT_DIFF_MATCHING_H
#define HEAPSIEVE_REPORT_DIFF_MATCHING_H

#include "report/diff/noise.h"
#include "report/model/model.h"

struct matching {
    const char **names[SIDES];  // for each frame
    struct string_pool blurred; // the files that have frames which go by the file alone
};

// The names are put in `strings`.
struct matching matching_new(const struct model models[SIDES], struct string_pool *strings);
void matching_free(struct matching *matching);

// A function's name without what a compiler adds to it. The caller frees it.
char *lasting_name(const char *function);

#endif
