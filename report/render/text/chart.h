// Pictures made of block characters. Each `char *` is the caller's to free.
#ifndef HEAPSIEVE_REPORT_RENDER_TEXT_CHART_H
#define HEAPSIEVE_REPORT_RENDER_TEXT_CHART_H

#include "report/model/model.h"
#include "report/render/text/page.h"

// Live and resident memory against time.
void put_charts(struct page *page, const struct process *process);

// A bar that is `columns` long for a share of 1.
char *bar_of(double share, size_t columns);

// One cell of an upright bar, filled from 0 to 1. Anything above zero shows.
const char *cell_of(double fill);

#endif
