// The parts of the text report.
#ifndef HEAPSIEVE_REPORT_RENDER_TEXT_PARTS_H
#define HEAPSIEVE_REPORT_RENDER_TEXT_PARTS_H

#include "report/analyse/hotspots.h"
#include "report/analyse/histograms.h"
#include "report/render/formats.h"
#include "report/render/text/page.h"

bool has_exited(const struct process *process);

// As in "exited with 3". The caller frees it.
char *describe_end(const struct process *process);

// What ran and how it ended.
void put_run_title(struct page *page, const struct model *model, const char *prefix);

// The title, then peak, live and total.
void put_overview(struct page *page, const struct model *model, const char *prefix);

// The heaviest processes in a view.
void put_process_table(struct page *page, const struct model *model, enum view view, size_t rows);

// The heaviest culprits in a view, two lines each, and what is left. Returns a module in which a
// frame that it showed has no name, or NULL.
const struct module *put_site_table(struct page *page, const struct model *model,
                                    const struct culprits *culprits,
                                    const struct render_options *options, size_t rows);

// The commonest sizes and lifetimes among all that a culprit's sites allocated.
void put_culprit_spread(struct page *page, const struct site_classes *classes,
                        const struct culprits *culprits, const struct culprit *culprit);

// A culprit's function and place, shortened towards `columns`. The caller frees it.
char *culprit_label(const struct model *model, const struct culprit *culprit, size_t columns);

#endif
