// A depth-first search from each root in turn, which numbers what is reachable.
//
// Number 0 is a virtual root above all others. The roots follow, from the last to the first, and
// then the blocks in preorder. So a root that is searched later has the lower number.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_SEARCH_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_SEARCH_H

#include "report/scan/graph/graph.h"

struct numbering {
    uint32_t root_count;
    uint32_t count;
    uint32_t *numbers;   // of each node; zero if it is not reachable
    uint32_t *parents;   // by number
    uint32_t *root_ends; // for each root, where the blocks that it reached first end
};

// An edge that the search followed may become this, since `parents` says as much.
#define SPENT_EDGE (LAST_EDGE - 1)

struct numbering search_depth_first(struct graph *graph);

// From a root's place in the graph's roots to its number, and back.
static inline uint32_t flip_root(const struct numbering *numbering, uint32_t root) {
    return numbering->root_count - root;
}

// The first root that reaches the block of this number.
uint32_t first_root_of(const struct numbering *numbering, uint32_t number);

// For each reachable block, the node before it on a shortest path from its first root.
uint32_t *search_breadth_first(const struct graph *graph);

void numbering_free(struct numbering *numbering);

#endif
