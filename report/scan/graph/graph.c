#include "report/scan/graph/graph.h"

#include "report/base/progress.h"
#include "report/base/words.h"
#include "report/scan/graph/arrays.h"
#include "report/scan/graph/reader.h"
#include "sampler/os/system.h"

#include <stdlib.h>

enum { RECENT_EDGES = 1024, MAX_GAP_BYTES = 16 << 10, PROGRESS_BLOCKS = 1 << 16 };

struct builder {
    struct graph *graph;
    struct lookup lookup;
    struct index type_numbers;
    address_ranges inner_roots; // the roots' ranges that lie in blocks, by address
    size_t next_inner_root;
    size_t edge_capacity;
    bool is_full;
    uint32_t last_source; // of an edge
    struct {
        uint32_t source, target;
    } recent[RECENT_EDGES]; // by target, to drop most edges that are repeated
    size_t waiting_count;
    uint64_t waiting_addresses[LOOKUP_BATCH];
    uint32_t waiting_sources[LOOKUP_BATCH];
    struct word_reader reader;
};

enum { RANKS = 5 };

static size_t rank_of(const struct root *root) {
    static const size_t ranks[] = {
        [ROOT_GLOBAL] = 0, [ROOT_TLS] = 1, [ROOT_MAPPING] = 3, [ROOT_STACK] = 4};
    return root->is_unnamed ? 2 : ranks[root->kind];
}

static void group_roots(struct graph *graph, const struct roots *roots) {
    uint32_t *groups = zeroed(roots->list.count, sizeof *groups);
    struct string_pool names = {0};
    struct index keys = {0};
    for (size_t k = 0; k < RANKS; k++)
        for (size_t i = 0; i < roots->list.count; i++) {
            const struct root *root = &roots->list.items[i];
            if (rank_of(root) == k &&
                INDEX_ADD(&keys, &groups[i], k, (uintptr_t)intern(&names, root->name),
                          (uintptr_t)intern(&names, root->place)))
                PUSH(graph->roots, (struct graph_root){.root = root});
        }
    for (size_t i = 0; i < roots->ranges.count; i++) {
        struct graph_root *group = &graph->roots.items[groups[roots->ranges.items[i].root]];
        PUSH(group->ranges, roots->ranges.items[i]);
    }
    for (size_t i = 0; i < roots->words.count; i++) {
        struct graph_root *group = &graph->roots.items[groups[roots->words.items[i].root]];
        PUSH(group->values, roots->words.items[i].value);
    }
    index_free(&keys);
    string_pool_free(&names);
    free(groups);
}

static void add_edge(struct builder *builder, uint32_t source, uint32_t target) {
    struct graph *graph = builder->graph;
    __auto_type recent = &builder->recent[target % RECENT_EDGES];
    if (source == target || (recent->source == source && recent->target == target)) return;
    recent->source = source;
    recent->target = target;
    if (source == builder->last_source)
        graph->edges[graph->edge_count - 1] &= ~LAST_EDGE;
    else
        graph->first_edges[source] = (uint32_t)graph->edge_count;
    builder->last_source = source;
    graph->edges[graph->edge_count++] = target | LAST_EDGE;
}

static void add_waiting_edges(struct builder *builder) {
    struct graph *graph = builder->graph;
    size_t count = builder->waiting_count;
    builder->waiting_count = 0;
    builder->is_full |= graph->edge_count + count >= NO_EDGE;
    if (builder->is_full) return;
    if (graph->edge_count + count > builder->edge_capacity) {
        builder->edge_capacity *= 2;
        graph->edges = array_resize(graph->edges, builder->edge_capacity, sizeof *graph->edges);
    }
    uint32_t targets[LOOKUP_BATCH];
    lookup_many(&builder->lookup, builder->waiting_addresses, count, targets);
    for (size_t i = 0; i < count; i++)
        if (targets[i] != NO_NODE) add_edge(builder, builder->waiting_sources[i], targets[i]);
}

static void add_words(struct builder *builder, uint32_t source, const uint64_t *words,
                      size_t count) {
    uint64_t start = builder->lookup.range.start, span_bytes = builder->lookup.range.end - start;
    for (size_t i = 0; i < count; i++) {
        if (words[i] - start >= span_bytes) continue;
        builder->waiting_addresses[builder->waiting_count] = words[i];
        builder->waiting_sources[builder->waiting_count] = source;
        if (++builder->waiting_count == LOOKUP_BATCH) add_waiting_edges(builder);
    }
}

static void note_type(struct builder *builder, uint32_t block, uint64_t first_word) {
    struct graph *graph = builder->graph;
    const char *name = type_of_first_word(graph->input->types, first_word);
    if (!name) return;
    uint32_t number;
    if (INDEX_ADD(&builder->type_numbers, &number, (uintptr_t)name)) PUSH(graph->type_names, name);
    graph->types[block] = number + 1;
}

static void read_range(struct builder *builder, uint32_t node, struct address_range range) {
    const struct graph *graph = builder->graph;
    bool may_have_type = node < graph->block_count && graph->input->types;
    for (struct word_run run; next_words(&builder->reader, &range, &run);) {
        if (may_have_type && run.address == graph->blocks[node].start)
            note_type(builder, node, run.words[0]);
        add_words(builder, node, run.words, run.count);
    }
}

// What a root covers of a block is the root's alone, or else all that it holds would seem shared.
static void read_block(struct builder *builder, uint32_t node) {
    const struct block *block = &builder->graph->blocks[node];
    struct address_range rest = {block->start, block->start + block->bytes};
    while (builder->next_inner_root < builder->inner_roots.count) {
        struct address_range root = builder->inner_roots.items[builder->next_inner_root];
        if (root.start >= rest.end) break;
        read_range(builder, node, (struct address_range){rest.start, root.start});
        rest.start = HS_MAX(rest.start, root.end);
        builder->next_inner_root++;
    }
    read_range(builder, node, rest);
}

// The last of the blocks that are worth reading along with this one.
static uint32_t last_neighbour(const struct graph *graph, uint32_t block) {
    const struct block *blocks = graph->blocks;
    uint64_t start = blocks[block].start;
    while (block + 1 < graph->block_count && blocks[block + 1].start - start < 32 * WINDOW_BYTES &&
           blocks[block + 1].start - blocks[block].start - blocks[block].bytes < MAX_GAP_BYTES)
        block++;
    return block;
}

static void read_blocks(struct builder *builder) {
    const struct graph *graph = builder->graph;
    for (uint32_t block = 0; block < graph->block_count && !builder->is_full; block++) {
        if (block % PROGRESS_BLOCKS == 0)
            progress_show("reading the heap,", say_percent(block, graph->block_count).text);
        if (graph->blocks[block].start >= builder->reader.ahead_end) {
            const struct block *last = &graph->blocks[last_neighbour(graph, block)];
            builder->reader.ahead_end = last->start + last->bytes;
        }
        read_block(builder, block);
    }
    builder->reader.ahead_end = 0;
}

static void read_root(struct builder *builder, uint32_t node) {
    const struct graph *graph = builder->graph;
    const struct graph_root *root = &graph->roots.items[node - graph->block_count];
    add_words(builder, node, root->values.items, root->values.count);
    for (size_t i = 0; i < root->ranges.count; i++) {
        struct address_range range = root->ranges.items[i].range;
        add_words(builder, node, &range.start, 1); // it keeps the block that it lies in
        read_range(builder, node, range);
    }
}

static int compare_starts(const void *a, const void *b) {
    return COMPARE(((const struct address_range *)a)->start,
                   ((const struct address_range *)b)->start);
}

static void find_inner_roots(struct builder *builder, const struct roots *roots) {
    for (size_t i = 0; i < roots->ranges.count; i++) {
        struct address_range range = roots->ranges.items[i].range;
        if (lookup_one(&builder->lookup, range.start) != NO_NODE) PUSH(builder->inner_roots, range);
    }
    SORT(builder->inner_roots, compare_starts);
}

static struct builder *builder_new(struct graph *graph) {
    struct builder *builder = zeroed(1, sizeof *builder);
    builder->graph = graph;
    builder->lookup = lookup_new(graph->input->heap);
    builder->reader.image = graph->input->image;
    builder->last_source = NO_NODE;
    builder->edge_capacity = 12 * (size_t)graph->node_count + LOOKUP_BATCH;
    graph->edges = array_new(builder->edge_capacity, sizeof *graph->edges);
    graph->types = array_new(graph->block_count, sizeof *graph->types);
    graph->first_edges = array_new(graph->node_count, sizeof *graph->first_edges);
    for (uint32_t node = 0; node < graph->node_count; node++) graph->first_edges[node] = NO_EDGE;
    find_inner_roots(builder, graph->input->roots);
    return builder;
}

static void builder_free(struct builder *builder) {
    lookup_free(&builder->lookup);
    index_free(&builder->type_numbers);
    free(builder->inner_roots.items);
    free(builder);
}

bool graph_read(struct graph *graph, const struct scan_input *input) {
    *graph = (struct graph){.input = input,
                            .blocks = input->heap->blocks.items,
                            .block_count = (uint32_t)input->heap->blocks.count};
    group_roots(graph, input->roots);
    graph->node_count = graph->block_count + (uint32_t)graph->roots.count;
    struct builder *builder = builder_new(graph);
    read_blocks(builder);
    graph->unread_block_bytes = builder->reader.unread_bytes;
    progress_show("reading the roots", "");
    for (uint32_t node = graph->block_count; node < graph->node_count; node++)
        read_root(builder, node);
    add_waiting_edges(builder);
    graph->unread_root_bytes = builder->reader.unread_bytes - graph->unread_block_bytes;
    graph->sampled_blocks = array_new(input->sample_count, sizeof *graph->sampled_blocks);
    for (size_t i = 0; i < input->sample_count; i++)
        graph->sampled_blocks[i] = lookup_one(&builder->lookup, input->samples[i].address);
    bool is_whole = !builder->is_full;
    builder_free(builder);
    return is_whole;
}

const char *type_name(const struct graph *graph, uint32_t type, struct findings *findings) {
    return type ? intern(&findings->strings, graph->type_names.items[type - 1]) : NULL;
}

void graph_free(struct graph *graph) {
    for (size_t i = 0; i < graph->roots.count; i++) {
        free(graph->roots.items[i].ranges.items);
        free(graph->roots.items[i].values.items);
    }
    free(graph->roots.items);
    free((void *)graph->type_names.items);
    array_free(graph->first_edges);
    array_free(graph->edges);
    array_free(graph->types);
    array_free(graph->sampled_blocks);
}
