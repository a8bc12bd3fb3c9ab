#include "report/scan/graph/retained.h"

#include "report/base/text.h"

#include <stdlib.h>

// A root is named as a sharer if it is known to reach at least this part of what is shared.
enum { MAX_NAMED_SHARERS = 3, MIN_SHARE_PERCENT = 20 };

struct root_sum {
    uint32_t number;
    bool begins_path;
    struct block_sum retained;
    uint64_t shared_bytes; // a lower bound, since only two of a block's roots are known
};

static int compare_retained(const void *left, const void *right) {
    const struct root_sum *a = left, *b = right;
    if (a->retained.bytes != b->retained.bytes)
        return COMPARE(b->retained.bytes, a->retained.bytes);
    return COMPARE(b->number, a->number);
}

static int compare_shared(const void *left, const void *right) {
    const struct root_sum *a = left, *b = right;
    if (a->shared_bytes != b->shared_bytes) return COMPARE(b->shared_bytes, a->shared_bytes);
    return COMPARE(b->number, a->number);
}

static struct root_sum *sum_roots(const struct graph *graph, const struct numbering *numbering,
                                  const struct dominators *tree, const uint64_t *sizes) {
    struct root_sum *sums = zeroed(numbering->root_count + 1, sizeof *sums);
    for (uint32_t root = 0, node = numbering->root_count + 1; root < numbering->root_count;
         root++) {
        struct root_sum *first = &sums[flip_root(numbering, root)];
        first->number = flip_root(numbering, root);
        for (; node < numbering->root_ends[root]; node++) {
            uint32_t sharer = tree->sharers[node];
            struct block_sum *retained = sharer ? &sums[0].retained : &first->retained;
            retained->bytes += sizes[node];
            retained->count++;
            if (!sharer) continue;
            first->shared_bytes += sizes[node];
            sums[sharer].shared_bytes += sizes[node];
        }
    }
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        uint32_t block = graph->sampled_blocks[i];
        if (block == NO_NODE || !numbering->numbers[block]) continue;
        uint32_t root = first_root_of(numbering, numbering->numbers[block]);
        sums[flip_root(numbering, root)].begins_path = true;
    }
    return sums;
}

static const struct root *root_of(const struct graph *graph, const struct root_sum *sum) {
    return graph->roots.items[graph->roots.count - sum->number].root;
}

static char *name_sharers(const struct graph *graph, struct root_sum *sums) {
    uint64_t least_bytes = sums[0].retained.bytes * MIN_SHARE_PERCENT / 100;
    size_t count = graph->roots.count, named = 0;
    struct root_sum *roots = sums + 1;
    sort_items(roots, count, sizeof *roots, compare_shared);
    char *name = NULL;
    for (; named < count && named < MAX_NAMED_SHARERS; named++) {
        if (roots[named].shared_bytes <= least_bytes) break;
        text_append(&name, "%s%s", named ? ", " : "shared by ",
                    root_of(graph, &roots[named])->name);
    }
    if (!name) return text_copy("shared by several roots");
    if (named < count && roots[named].shared_bytes) text_append(&name, " and others");
    return name;
}

uint32_t *list_roots(const struct graph *graph, const struct numbering *numbering,
                     const struct dominators *tree, const uint64_t *sizes,
                     struct findings *findings) {
    size_t count = numbering->root_count + 1;
    struct root_sum *sums = sum_roots(graph, numbering, tree, sizes);
    char *shared_name = name_sharers(graph, sums);
    const struct root shared = {.name = shared_name, .kind = ROOT_SHARED};
    sort_items(sums, count, sizeof *sums, compare_retained);
    uint32_t *places = zeroed(count, sizeof *places);
    for (const struct root_sum *sum = sums; sum < sums + count; sum++) {
        if (!sum->retained.count && !sum->begins_path) continue;
        const struct root *root = sum->number ? root_of(graph, sum) : &shared;
        places[sum->number] = (uint32_t)findings->roots.count;
        PUSH(findings->roots, (struct found_root){intern(&findings->strings, root->name),
                                                  intern(&findings->strings, root->place),
                                                  root->kind, sum->retained});
    }
    free(shared_name);
    free(sums);
    return places;
}
