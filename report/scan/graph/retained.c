#include "report/scan/graph/retained.h"

#include "report/base/text.h"

#include <stdlib.h>

// What a root retains, or else what it reaches first but shares.
struct root_sum {
    uint32_t number; // the root's, or its shared_number
    bool begins_path;
    struct block_sum retained;
    uint32_t sharer; // that is known to reach most of it; only two of a block's roots are known
    bool has_more_sharers;
};

static int compare_retained(const void *left, const void *right) {
    const struct root_sum *a = left, *b = right;
    if (a->retained.bytes != b->retained.bytes)
        return COMPARE(b->retained.bytes, a->retained.bytes);
    return COMPARE(b->number, a->number);
}

static struct root_sum *sum_roots(const struct graph *graph, const struct numbering *numbering,
                                  const struct dominators *tree, const uint64_t *sizes) {
    struct root_sum *sums = zeroed(2 * numbering->root_count + 1, sizeof *sums);
    uint64_t *sharer_bytes = zeroed(numbering->root_count + 1, sizeof *sharer_bytes);
    for (uint32_t root = 0, start = numbering->root_count + 1; root < numbering->root_count;
         start = numbering->root_ends[root++]) {
        struct root_sum *own = &sums[flip_root(numbering, root)];
        struct root_sum *shared = &sums[shared_number(numbering, root)];
        own->number = flip_root(numbering, root);
        shared->number = shared_number(numbering, root);
        for (uint32_t node = start; node < numbering->root_ends[root]; node++) {
            uint32_t sharer = tree->sharers[node];
            struct block_sum *retained = sharer ? &shared->retained : &own->retained;
            retained->bytes += sizes[node];
            retained->count++;
            if (!sharer) continue;
            shared->has_more_sharers |= shared->sharer && shared->sharer != sharer;
            sharer_bytes[sharer] += sizes[node];
            if (sharer_bytes[sharer] >= sharer_bytes[shared->sharer]) shared->sharer = sharer;
        }
        for (uint32_t node = start; shared->sharer && node < numbering->root_ends[root]; node++)
            sharer_bytes[tree->sharers[node]] = 0;
    }
    free(sharer_bytes);
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        uint32_t block = graph->sampled_blocks[i];
        if (block == NO_NODE || !numbering->numbers[block]) continue;
        uint32_t root = first_root_of(numbering, numbering->numbers[block]);
        sums[flip_root(numbering, root)].begins_path = true;
    }
    return sums;
}

static const struct root *root_of(const struct graph *graph, size_t number) {
    return graph->roots.items[graph->roots.count - number].root;
}

static void add_found_root(const struct graph *graph, const struct root_sum *sum,
                           struct findings *findings) {
    const struct root *root = root_of(graph, sum->number - (sum->sharer ? graph->roots.count : 0));
    char *name = text_copy(root->name);
    if (sum->sharer)
        text_append(&name, SHARED_WITH "%s%s", root_of(graph, sum->sharer)->name,
                    sum->has_more_sharers ? " and others" : "");
    PUSH(findings->roots,
         (struct found_root){intern(&findings->strings, name),
                             intern(&findings->strings, root->place),
                             sum->sharer ? ROOT_SHARED : root->kind, sum->retained});
    free(name);
}

uint32_t *list_roots(const struct graph *graph, const struct numbering *numbering,
                     const struct dominators *tree, const uint64_t *sizes,
                     struct findings *findings) {
    size_t count = 2 * numbering->root_count + 1;
    struct root_sum *sums = sum_roots(graph, numbering, tree, sizes);
    sort_items(sums, count, sizeof *sums, compare_retained);
    uint32_t *places = zeroed(count, sizeof *places);
    for (const struct root_sum *sum = sums; sum < sums + count; sum++) {
        if (!sum->retained.count && !sum->begins_path) continue;
        places[sum->number] = (uint32_t)findings->roots.count;
        add_found_root(graph, sum, findings);
    }
    free(sums);
    return places;
}
