// The output of `heapsieve stats`, from a detailed model.
#ifndef HEAPSIEVE_REPORT_RENDER_STATS_H
#define HEAPSIEVE_REPORT_RENDER_STATS_H

#include "report/analyse/histograms.h"
#include "report/base/words.h"
#include "report/process/outline.h"
#include "report/render/formats.h"
#include "report/render/text/page.h"

// Text is about the process with the highest peak, and JSON about each, unless the options name
// one.
renderer render_stats_text, render_stats_json;

// The same for processes that have no profile.
void render_outlines_text(FILE *out, const outline_list *outlines, size_t columns);
void render_outlines_json(FILE *out, const outline_list *outlines);

// Each starts with a gap, and writes nothing if it has nothing to say.
typedef void stats_section(struct page *page, const struct model *model,
                           const struct process *process);
stats_section put_sizes, put_lifetimes, put_own_cost;

// An estimate and its error, in 18 columns.
struct phrase say_amount(struct amount amount);

// As in "65-128 B" and "1-10 ms".
struct phrase say_sizes(size_t first_class, size_t last_class);
const char *say_lifetime(size_t lifetime_class);

#endif
