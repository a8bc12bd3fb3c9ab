// One frame of `heapsieve top`, as lines of text.
#ifndef HEAPSIEVE_REPORT_TOP_TABLE_H
#define HEAPSIEVE_REPORT_TOP_TABLE_H

#include "report/render/text/page.h"
#include "report/top/watch.h"

enum top_order { ORDER_LIVE, ORDER_ALLOCATION, ORDER_GROWTH, ORDER_COUNT };

// Each begins with the key that chooses it.
extern const char *const order_names[ORDER_COUNT];

enum { LEAST_TOP_COLUMNS = 20 };

// Writes at most `lines` lines, and the table's heading and first row whatever that is. Returns the
// number of the line that is the heading, from zero.
size_t put_top(struct page *page, const struct watch *watch, enum top_order order, size_t lines);

#endif
