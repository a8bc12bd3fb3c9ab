// Finds the free memory that glibc cannot give back because a few live blocks share its pages.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_PINNED_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_PINNED_H

#include "report/scan/graph/graph.h"

// Fills in pinned_bytes, of the findings and of their sites. The blocks on a page share alike.
void sum_pinned(const struct graph *graph, struct findings *findings);

#endif
