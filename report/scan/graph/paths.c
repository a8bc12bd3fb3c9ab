// Many sites may lie down one long list or in one huge table, so no block is visited twice.
#include "report/scan/graph/paths.h"

#include "report/scan/graph/arrays.h"
#include "report/scan/graph/reader.h"
#include "report/scan/graph/sites.h"

#include <stdlib.h>

enum { MIXED_STEP = MAX_PATH_STEPS - 1 };

// Where a block is on its path. All zero is not known yet.
struct position {
    uint32_t head;  // the first block of its step
    uint32_t depth; // in blocks, from one
};

// A pointer whose offset is wanted.
struct query {
    uint32_t source;
    uint32_t target;
    uint64_t *offset_bytes;
    bool is_answered;
};

struct finder {
    const struct graph *graph;
    const uint32_t *sources;
    struct position *positions;
    uint8_t *step_counts;
    VECTOR(uint32_t) stack;
    VECTOR(struct query) queries;
};

static bool are_alike(const struct graph *graph, uint32_t a, uint32_t b) {
    return graph->types[a] == graph->types[b] && graph->blocks[a].bytes == graph->blocks[b].bytes;
}

static void place_block(struct finder *finder, uint32_t block) {
    uint32_t source = finder->sources[block];
    bool is_first = source >= finder->graph->block_count;
    uint8_t steps = is_first ? 0 : finder->step_counts[source];
    bool joins = !is_first && (steps == MIXED_STEP || are_alike(finder->graph, source, block));
    finder->step_counts[block] = (uint8_t)(steps + !joins);
    finder->positions[block] =
        (struct position){joins ? finder->positions[source].head : block,
                          is_first ? 1 : finder->positions[source].depth + 1};
}

static uint32_t depth_of(struct finder *finder, uint32_t block) {
    for (uint32_t node = block; node < finder->graph->block_count && !finder->positions[node].depth;
         node = finder->sources[node])
        PUSH(finder->stack, node);
    while (finder->stack.count) place_block(finder, finder->stack.items[--finder->stack.count]);
    return finder->positions[block].depth;
}

static void write_path(struct finder *finder, struct found_site *site, uint32_t last,
                       struct findings *findings) {
    const struct graph *graph = finder->graph;
    bool is_cut = finder->step_counts[last] == MIXED_STEP && finder->positions[last].head != last;
    size_t count = finder->step_counts[last] + (size_t)is_cut;
    site->path.items = zeroed(count, sizeof *site->path.items);
    site->path.count = site->path.capacity = count;
    for (uint32_t block = last; count > 0;) {
        uint32_t head = is_cut && block == last ? block : finder->positions[block].head;
        struct path_step *step = &site->path.items[--count];
        step->repeats = finder->positions[block].depth - finder->positions[head].depth + 1;
        if (step->repeats == 1 || finder->step_counts[block] < MIXED_STEP) {
            step->type = type_name(graph, graph->types[block], findings);
            step->size_bytes = graph->blocks[block].bytes;
        }
        block = finder->sources[head];
        PUSH(finder->queries, (struct query){block, head, &step->offset_bytes, false});
    }
}

static int compare_queries(const void *left, const void *right) {
    const struct query *a = left, *b = right;
    return a->source != b->source ? COMPARE(a->source, b->source) : COMPARE(a->target, b->target);
}

// The queries have one source, and are by target.
struct answering {
    const struct block *blocks;
    struct query *queries;
    size_t count;
    size_t open_count;
};

static void answer_with(struct answering *answering, uint64_t word, uint64_t offset_bytes) {
    struct query *query = answering->queries;
    for (size_t count = answering->count; count > 1; count -= count / 2)
        query += answering->blocks[query[count / 2].target].start <= word ? count / 2 : 0;
    uint32_t target = query->target;
    if (query->is_answered || !block_holds(&answering->blocks[target], word)) return;
    for (size_t i = (size_t)(query - answering->queries) + 1;
         i-- > 0 && answering->queries[i].target == target; answering->open_count--) {
        *answering->queries[i].offset_bytes = offset_bytes;
        answering->queries[i].is_answered = true;
    }
}

static void answer_from(struct answering *answering, struct word_reader *reader,
                        struct address_range range, uint64_t base) {
    for (struct word_run run; answering->open_count && next_words(reader, &range, &run);)
        for (size_t i = 0; i < run.count && answering->open_count; i++)
            answer_with(answering, run.words[i], run.address + i * WORD_BYTES - base);
}

// A pointer in a register has offset zero.
static void answer(const struct graph *graph, struct word_reader *reader, struct query *queries,
                   size_t count) {
    struct answering answering = {graph->blocks, queries, count, count};
    if (queries->source < graph->block_count) {
        const struct block *block = &graph->blocks[queries->source];
        struct address_range range = {block->start, block->start + block->bytes};
        answer_from(&answering, reader, range, block->start);
        return;
    }
    const struct graph_root *root = &graph->roots.items[queries->source - graph->block_count];
    for (size_t i = 0; i < root->ranges.count; i++) {
        const struct root_range *part = &root->ranges.items[i];
        uint64_t base = graph->input->roots->list.items[part->root].start;
        answer_from(&answering, reader, part->range,
                    base <= part->range.start ? base : part->range.start);
    }
}

static void answer_queries(struct finder *finder) {
    struct word_reader *reader = zeroed(1, sizeof *reader);
    reader->image = finder->graph->input->image;
    SORT(finder->queries, compare_queries);
    struct query *queries = finder->queries.items;
    for (size_t first = 0, end = 1; end <= finder->queries.count; end++) {
        if (end < finder->queries.count && queries[end].source == queries[first].source) continue;
        answer(finder->graph, reader, queries + first, end - first);
        first = end;
    }
    free(reader);
}

// For each site, its sample's block that is nearest to its path_root.
static uint32_t *nearest_blocks(struct finder *finder, const struct numbering *numbering,
                                const uint32_t *root_places, const struct findings *findings) {
    const struct graph *graph = finder->graph;
    uint32_t *nearest = zeroed(findings->sites.count, sizeof *nearest);
    for (size_t i = 0; i < findings->sites.count; i++) nearest[i] = NO_NODE;
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        uint32_t block = graph->sampled_blocks[i];
        if (block == NO_NODE || !numbering->numbers[block]) continue;
        const struct found_site *site = site_of_sample(findings, &graph->input->samples[i]);
        uint32_t root = first_root_of(numbering, numbering->numbers[block]);
        if (root_places[flip_root(numbering, root)] != site->path_root) continue;
        uint32_t depth = depth_of(finder, block), *best = &nearest[site - findings->sites.items];
        if (*best == NO_NODE || depth < finder->positions[*best].depth) *best = block;
    }
    return nearest;
}

void list_paths(const struct graph *graph, const struct numbering *numbering,
                const uint32_t *sources, const uint32_t *root_places, struct findings *findings) {
    struct finder finder = {.graph = graph,
                            .sources = sources,
                            .positions = array_new(graph->block_count, sizeof(struct position)),
                            .step_counts = array_new(graph->block_count, sizeof(uint8_t))};
    uint32_t *nearest = nearest_blocks(&finder, numbering, root_places, findings);
    for (size_t i = 0; i < findings->sites.count; i++)
        if (nearest[i] != NO_NODE)
            write_path(&finder, &findings->sites.items[i], nearest[i], findings);
    answer_queries(&finder);
    free(nearest);
    array_free(finder.positions);
    array_free(finder.step_counts);
    free(finder.stack.items);
    free(finder.queries.items);
}
