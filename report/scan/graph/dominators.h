// The dominator tree, by semidominators and nearest common ancestors (Georgiadis's semi-NCA). The
// ancestors are found by jump pointers, so no shape takes more than O(m log n).
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_DOMINATORS_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_DOMINATORS_H

#include "report/scan/graph/search.h"

// Arrays by number, of numbers.
struct dominators {
    uint32_t *immediate; // always a lower number
    uint32_t *sharers;   // a root that reaches it besides its first, or zero if none does
};

// It uses up the graph's edges and the numbering's parents, to stay small.
struct dominators dominators_find(struct graph *graph, struct numbering *numbering);

void dominators_free(struct dominators *dominators);

#endif
