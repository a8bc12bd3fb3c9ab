// Tells direct loss from indirect, as Memcheck does.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_LOST_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_LOST_H

#include "report/scan/graph/search.h"

// An array of each block's `enum block_state`.
uint8_t *block_states(const struct graph *graph, const struct numbering *numbering);

#endif
