// The parts of the text report.
#ifndef HEAPSIEVE_REPORT_RENDER_TEXT_PARTS_H
#define HEAPSIEVE_REPORT_RENDER_TEXT_PARTS_H

#include "report/analyse/histograms.h"
#include "report/analyse/hotspots.h"
#include "report/render/formats.h"
#include "report/render/text/page.h"

// As in "exited with 3". The caller frees it.
char *describe_end(const struct process *process);

// What ran and how it ended.
void put_run_title(struct page *page, const struct model *model, const char *prefix);

// The title, then peak, live and total.
void put_overview(struct page *page, const struct model *model, const char *prefix);

// The heaviest processes in a view.
void put_process_table(struct page *page, const struct model *model, enum view view, size_t rows);

// The heaviest hotspots in a view, two lines each, and what is left. Returns a module in which a
// frame that it showed has no name, or NULL.
const struct module *put_site_table(struct page *page, const struct model *model,
                                    const struct hotspots *hotspots,
                                    const struct render_options *options, size_t rows);

// The line "from a < b", if a hotspot has callers.
void put_hotspot_callers(struct page *page, const struct model *model,
                         const struct hotspots *hotspots, const struct hotspot *hotspot,
                         enum view view);

// A line for each frame of a site, innermost first.
void put_whole_stack(struct page *page, const struct model *model, uint32_t site_index, int indent);

// The commonest sizes and lifetimes among all that a hotspot's sites allocated.
void put_hotspot_histograms(struct page *page, const struct site_classes *classes,
                            const struct hotspots *hotspots, const struct hotspot *hotspot);

// A hotspot's function and place, shortened towards `columns`. The caller frees it.
char *hotspot_label(const struct model *model, const struct hotspot *hotspot, size_t columns);

#endif
