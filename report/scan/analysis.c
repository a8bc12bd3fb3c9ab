#include "report/scan/analysis.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/scan/graph/arrays.h"
#include "report/scan/graph/classes.h"
#include "report/scan/graph/holders.h"
#include "report/scan/graph/lost.h"
#include "report/scan/graph/paths.h"
#include "report/scan/graph/pinned.h"
#include "report/scan/graph/retained.h"
#include "report/scan/graph/sites.h"

#include <stdlib.h>

enum { MAX_NODES = 1000000000, MAX_UNMATCHED_PERCENT = 1 };

static void add_notice(struct findings *findings, char *text) {
    const char *notice = intern(&findings->strings, text);
    PUSH(findings->notices, notice);
    free(text);
}

static void note_unread(struct findings *findings, uint64_t bytes, const char *whose) {
    if (!bytes) return;
    findings->may_invent_leaks = true;
    add_notice(findings, text_format("%s of %s could not be read. A block that only this memory "
                                     "points to is counted as lost.",
                                     say_bytes((double)bytes).text, whose));
}

static void note_unmatched_samples(const struct graph *graph, struct findings *findings) {
    double all_bytes = 0, unmatched_bytes = 0;
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        const struct scanned_sample *sample = &graph->input->samples[i];
        double bytes = (double)sample->size_bytes * sample->count;
        all_bytes += bytes;
        if (graph->sampled_blocks[i] == NO_NODE) unmatched_bytes += bytes;
    }
    if (unmatched_bytes * 100 <= all_bytes * MAX_UNMATCHED_PERCENT) return;
    add_notice(
        findings,
        text_format("About %s of the profile's live memory (%s) is in no block of this heap, "
                    "and is left out of the sites. It may be from mmap or another allocator.",
                    say_bytes(unmatched_bytes).text, say_percent(unmatched_bytes, all_bytes).text));
}

// Fills in the roots and the holders, and returns as list_roots does.
static uint32_t *find_retainers(struct graph *graph, struct numbering *numbering,
                                struct findings *findings) {
    struct dominators tree = dominators_find(graph, numbering);
    uint64_t *sizes = array_new(numbering->count, sizeof *sizes);
    uint32_t *types = array_new(numbering->count, sizeof *types);
    for (uint32_t block = 0; block < graph->block_count; block++) {
        sizes[numbering->numbers[block]] = graph->blocks[block].bytes;
        if (graph->types[block]) types[numbering->numbers[block]] = graph->types[block];
    }
    uint32_t *root_places = list_roots(graph, numbering, &tree, sizes, findings);
    list_holders(graph, numbering, &tree, sizes, types, root_places, findings);
    array_free(sizes);
    array_free(types);
    dominators_free(&tree);
    return root_places;
}

static void sum_states(const struct graph *graph, const struct numbering *numbering,
                       struct findings *findings) {
    uint8_t *states = block_states(graph, numbering);
    sum_classes(graph, states, findings);
    list_sites(graph, states, findings);
    array_free(states);
}

// Each search uses up some of the graph, so their order is fixed.
static void analyse_graph(struct graph *graph, struct findings *findings) {
    const struct heap *heap = graph->input->heap;
    progress_show("following the pointers", "");
    bool wants_paths = heap->has_every_block && graph->input->sample_count;
    uint32_t *sources = wants_paths ? search_breadth_first(graph) : NULL;
    struct numbering numbering = search_depth_first(graph);
    sum_states(graph, &numbering, findings);
    if (heap->has_every_block) {
        if (heap->knows_free_memory) sum_pinned(graph, findings);
        uint32_t *root_places = find_retainers(graph, &numbering, findings);
        list_site_roots(graph, &numbering, root_places, findings);
        if (wants_paths) list_paths(graph, &numbering, sources, root_places, findings);
        free(root_places);
    }
    numbering_free(&numbering);
    array_free(sources);
}

char *analyse_heap(const struct scan_input *input, struct findings *findings) {
    if (input->heap->blocks.count + input->roots->list.count > MAX_NODES)
        return text_format("the heap has %zu blocks, and a scan can take a billion at most",
                           input->heap->blocks.count);
    struct graph graph;
    bool is_whole = graph_read(&graph, input);
    if (is_whole) {
        note_unread(findings, graph.unread_block_bytes, "the blocks");
        if (!input->roots->lacks_memory)
            note_unread(findings, graph.unread_root_bytes, "the roots");
        note_unmatched_samples(&graph, findings);
        analyse_graph(&graph, findings);
    }
    graph_free(&graph);
    return is_whole
               ? NULL
               : text_copy("the heap has more than the 4 billion pointers that a scan can take");
}
