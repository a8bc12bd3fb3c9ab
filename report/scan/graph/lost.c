#include "report/scan/graph/lost.h"

#include "report/scan/graph/arrays.h"

// Gives a state to all that the leader leads to and that is still LOST_DIRECTLY, but for itself.
static void spread(const struct graph *graph, uint8_t *states, uint32_t *queue, uint32_t leader,
                   enum block_state state) {
    queue[0] = leader;
    for (size_t next = 0, count = 1; next < count; next++)
        FOR_EACH_EDGE (edge, graph, queue[next]) {
            uint32_t block = edge_target(graph, edge);
            if (states[block] != LOST_DIRECTLY || block == leader) continue;
            states[block] = (uint8_t)state;
            queue[count++] = block;
        }
}

uint8_t *block_states(const struct graph *graph, const struct numbering *numbering) {
    uint8_t *states = array_new(graph->block_count, sizeof *states);
    uint32_t *queue = array_new(graph->block_count, sizeof *queue);
    for (uint32_t block = 0; block < graph->block_count; block++)
        states[block] = numbering->numbers[block] ? REACHABLE : LOST_DIRECTLY;
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        uint32_t block = graph->sampled_blocks[i];
        if (!graph->input->samples[i].is_suppressed || block == NO_NODE) continue;
        if (states[block] != LOST_DIRECTLY) continue;
        states[block] = SUPPRESSED;
        spread(graph, states, queue, block, SUPPRESSED);
    }
    for (uint32_t block = 0; block < graph->block_count; block++)
        if (states[block] == LOST_DIRECTLY) spread(graph, states, queue, block, LOST_INDIRECTLY);
    array_free(queue);
    return states;
}
