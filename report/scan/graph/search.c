#include "report/scan/graph/search.h"

#include "report/scan/graph/arrays.h"
#include "sampler/os/system.h"

#include <stdlib.h>

enum { LANDMARK_BLOCKS = 256, AHEAD = 16 };

// gcc drops a call to a function that only prefetches.
#define PREFETCHER static inline __attribute__((always_inline)) void

// Bits stay in the cache where numbers would not.
static uint64_t *marks_new(const struct graph *graph) {
    return array_new(graph->block_count / 64 + 1, sizeof(uint64_t));
}

static bool is_marked(const uint64_t *marks, uint32_t block) {
    return marks[block / 64] >> block % 64 & 1;
}

static void mark(uint64_t *marks, uint32_t block) {
    marks[block / 64] |= UINT64_C(1) << block % 64;
}

struct descent {
    struct graph *graph;
    struct numbering *numbering;
    uint64_t *marks;
    uint32_t *stack;     // the next edge of each node on the path that has one
    uint32_t *landmarks; // where the edges of every so many blocks begin
};

static uint32_t *find_landmarks(const struct graph *graph) {
    uint32_t count = graph->block_count / LANDMARK_BLOCKS + 2, edge = (uint32_t)graph->edge_count;
    uint32_t *landmarks = zeroed(count, sizeof *landmarks);
    for (uint32_t node = count * LANDMARK_BLOCKS; node-- > 0;) {
        if (node < graph->node_count) edge = HS_MIN(edge, graph->first_edges[node]);
        landmarks[node / LANDMARK_BLOCKS] = edge;
    }
    return landmarks;
}

// The search waits on memory at each block. With a guess at where its edges lie, it waits once.
PREFETCHER prefetch_edges(const struct descent *descent, uint32_t block) {
    const uint32_t *landmark = &descent->landmarks[block / LANDMARK_BLOCKS];
    size_t span = landmark[1] - landmark[0];
    const uint32_t *guess =
        descent->graph->edges + landmark[0] + span * (block % LANDMARK_BLOCKS) / LANDMARK_BLOCKS;
    __builtin_prefetch(guess);
    __builtin_prefetch(guess + span / LANDMARK_BLOCKS);
}

static uint32_t unmarked_edge(const struct descent *descent, uint32_t edge) {
    while (edge != NO_EDGE && is_marked(descent->marks, edge_target(descent->graph, edge)))
        edge = edge_after(descent->graph, edge);
    return edge;
}

// A node that waits on the stack keeps its number in the edge that it has just followed.
static void descend(struct descent *descent, uint32_t root) {
    struct graph *graph = descent->graph;
    struct numbering *numbering = descent->numbering;
    uint32_t number = numbering->numbers[root], edge = graph->first_edges[root];
    for (size_t depth = 0;;) {
        edge = unmarked_edge(descent, edge);
        if (edge == NO_EDGE) {
            if (depth == 0) return;
            if (depth > AHEAD) __builtin_prefetch(&graph->edges[descent->stack[depth - AHEAD]]);
            edge = descent->stack[--depth];
            number = graph->edges[edge - 1];
            graph->edges[edge - 1] = SPENT_EDGE;
            continue;
        }
        uint32_t block = edge_target(graph, edge), first_edge = graph->first_edges[block];
        prefetch_edges(descent, block);
        if (edge_after(graph, edge) != NO_EDGE) {
            graph->edges[edge] = number;
            descent->stack[depth++] = edge + 1;
        }
        mark(descent->marks, block);
        numbering->parents[numbering->count] = number;
        numbering->numbers[block] = number = numbering->count++;
        edge = first_edge;
    }
}

struct numbering search_depth_first(struct graph *graph) {
    uint32_t root_count = (uint32_t)graph->roots.count;
    struct numbering numbering = {
        root_count, root_count + 1, array_new(graph->node_count, sizeof(uint32_t)),
        array_new(graph->node_count + 1, sizeof(uint32_t)), zeroed(root_count, sizeof(uint32_t))};
    struct descent descent = {graph, &numbering, marks_new(graph),
                              array_new(graph->node_count, sizeof(uint32_t)),
                              find_landmarks(graph)};
    for (uint32_t root = 0; root < root_count; root++) {
        numbering.numbers[graph->block_count + root] = flip_root(&numbering, root);
        descend(&descent, graph->block_count + root);
        numbering.root_ends[root] = numbering.count;
    }
    array_free(descent.marks);
    array_free(descent.stack);
    free(descent.landmarks);
    return numbering;
}

uint32_t first_root_of(const struct numbering *numbering, uint32_t number) {
    uint32_t low = 0, high = numbering->root_count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (numbering->root_ends[middle] > number)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

PREFETCHER prefetch_queue(const struct graph *graph, const uint32_t *queue, size_t count) {
    if (count <= AHEAD) return;
    __builtin_prefetch(&graph->first_edges[queue[AHEAD]]);
    uint32_t edge = graph->first_edges[queue[AHEAD / 2]];
    if (edge != NO_EDGE) __builtin_prefetch(&graph->edges[edge]);
}

uint32_t *search_breadth_first(const struct graph *graph) {
    uint32_t *sources = array_new(graph->block_count, sizeof *sources);
    uint32_t *queue = array_new(graph->node_count, sizeof *queue);
    uint64_t *marks = marks_new(graph);
    for (uint32_t root = graph->block_count; root < graph->node_count; root++) {
        queue[0] = root;
        for (size_t next = 0, count = 1; next < count; next++) {
            prefetch_queue(graph, queue + next, count - next);
            FOR_EACH_EDGE (edge, graph, queue[next]) {
                uint32_t block = edge_target(graph, edge);
                if (is_marked(marks, block)) continue;
                mark(marks, block);
                sources[block] = queue[next];
                queue[count++] = block;
            }
        }
    }
    array_free(marks);
    array_free(queue);
    return sources;
}

void numbering_free(struct numbering *numbering) {
    array_free(numbering->numbers);
    array_free(numbering->parents);
    free(numbering->root_ends);
}
