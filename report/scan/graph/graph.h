// The pointers between blocks, read in one pass over the heap. The nodes are the blocks, by
// address, and then the roots. Roots of one kind, name and place are one, and they come in the
// order in which a user would rather hear of them: named globals first and stacks last.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_GRAPH_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_GRAPH_H

#include "report/scan/graph/lookup.h"
#include "report/scan/input.h"

// An edge is the block that it leads to. The last edge of each node has this bit too.
#define LAST_EDGE (UINT32_C(1) << 31)
#define NO_EDGE UINT32_MAX

struct graph_root {
    const struct root *root;
    VECTOR(struct root_range) ranges;
    VECTOR(uint64_t) values;
};

struct graph {
    const struct scan_input *input;
    const struct block *blocks;
    uint32_t block_count;
    uint32_t node_count;
    VECTOR(struct graph_root) roots;
    uint32_t *first_edges; // of each node, or NO_EDGE
    uint32_t *edges;       // by node
    size_t edge_count;
    uint32_t *types; // of each block: its place in type_names plus one, or zero
    VECTOR(const char *) type_names;
    uint32_t *sampled_blocks; // of each sample, or NO_NODE
    uint64_t unread_block_bytes;
    uint64_t unread_root_bytes;
};

// Returns false if the edges are too many to number. Free the graph whatever the result.
bool graph_read(struct graph *graph, const struct scan_input *input);

static inline uint32_t edge_target(const struct graph *graph, uint32_t edge) {
    return graph->edges[edge] & ~LAST_EDGE;
}

static inline uint32_t edge_after(const struct graph *graph, uint32_t edge) {
    return graph->edges[edge] & LAST_EDGE ? NO_EDGE : edge + 1;
}

#define FOR_EACH_EDGE(edge, graph, node)                                \
    for (uint32_t edge = (graph)->first_edges[node]; (edge) != NO_EDGE; \
         (edge) = edge_after(graph, edge))

// The findings' copy of a block's type, or NULL.
const char *type_name(const struct graph *graph, uint32_t type, struct findings *findings);

void graph_free(struct graph *graph);

#endif
