// What each root retains, and what they share.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_RETAINED_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_RETAINED_H

#include "report/scan/graph/dominators.h"

// Fills in the findings' roots. Returns where each went, by its number, with the shared one at
// zero; the caller frees that. The first root of each reachable sample is among them.
uint32_t *list_roots(const struct graph *graph, const struct numbering *numbering,
                     const struct dominators *tree, const uint64_t *sizes,
                     struct findings *findings);

#endif
