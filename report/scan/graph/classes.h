// Sums the blocks by state, and by type or size.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_CLASSES_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_CLASSES_H

#include "report/scan/graph/graph.h"

// Fills in the findings' states and classes. If the blocks are only the samples, both are weighted.
void sum_classes(const struct graph *graph, const uint8_t *states, struct findings *findings);

#endif
