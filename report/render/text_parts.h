// The parts of the text report.
#ifndef HEAPSIEVE_REPORT_RENDER_TEXT_PARTS_H
#define HEAPSIEVE_REPORT_RENDER_TEXT_PARTS_H

#include "report/analyse/culprits.h"
#include "report/render/page.h"

bool has_exited(const struct process *process);

// As in "exited with 3". The caller frees it.
char *describe_end(const struct process *process);

// What ran and how it ended, then peak, live and total.
void put_overview(struct page *page, const struct model *model, const char *prefix);

// The heaviest processes in a view.
void put_process_table(struct page *page, const struct model *model, enum view view, size_t rows);

// The heaviest culprits in a view, two lines each, and what is left. Returns a module in which a
// frame that it showed has no name, or NULL.
const struct module *put_site_table(struct page *page, const struct model *model,
                                    const struct culprits *culprits, enum view view, size_t rows);

#endif
