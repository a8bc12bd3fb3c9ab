// Narrows a model to the stacks that --focus, --ignore and --suppressions leave.
#ifndef HEAPSIEVE_REPORT_ANALYSE_SITE_FILTER_H
#define HEAPSIEVE_REPORT_ANALYSE_SITE_FILTER_H

#include "report/model/model.h"

#include <regex.h>

struct pattern {
    const char *text;
    bool ignores;
    regex_t *compiled;
};

// All zero keeps everything.
typedef VECTOR(struct pattern) site_filter;

// Adds an extended regular expression. Complains and returns false if it is none.
bool site_filter_add(site_filter *filter, const char *text, bool ignores);

// A pattern matches a stack if it matches the function, file or module of any frame. Keeps the
// stacks that match every pattern to focus on and none to ignore, and sums them anew. Counted
// figures and timelines stay whole. Returns the notice that it added, about its share of the view.
const char *site_filter_apply(const site_filter *filter, struct model *model, enum view view);

// For each site, whether the filter leaves it out. The caller frees it.
bool *site_filter_drops(const site_filter *filter, const struct model *model);

// Likewise, whether it is left out only for lack of a frame to focus on, and could not be unwound
// or stored whole. It may have lost that very frame. One that ends at DEPTH is as long as was
// wanted.
bool *site_filter_undecided(const site_filter *filter, const struct model *model);

// As site_filter_apply, but drops the stacks of the marked sites. It frees the marks.
// The notice blames `flags`.
const char *drop_stacks(struct model *model, bool *dropped, enum view view, const char *flags);

void site_filter_free(site_filter *filter);

#endif
