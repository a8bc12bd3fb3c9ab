// What each root retains, and what they share.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_RETAINED_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_RETAINED_H

#include "report/scan/graph/dominators.h"

// What a root reaches first but shares is numbered after all the roots.
static inline uint32_t shared_number(const struct numbering *numbering, uint32_t root) {
    return numbering->root_count + flip_root(numbering, root);
}

// Fills in the findings' roots. Returns where each went, by its number or shared_number; the caller
// frees that. The first root of each reachable sample is among them.
uint32_t *list_roots(const struct graph *graph, const struct numbering *numbering,
                     const struct dominators *tree, const uint64_t *sizes,
                     struct findings *findings);

#endif
