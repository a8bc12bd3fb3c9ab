#include "report/scan/graph/holders.h"

#include "report/scan/graph/arrays.h"
#include "report/scan/graph/retained.h"

#include <stdlib.h>

// Past the depth or the number of groups, the blocks under a group go into one mixed group.
enum { MAX_DEPTH = 16, MAX_GROUPS = 1 << 15, MAX_EXACT_BYTES = 128 };
#define MIXED UINT32_MAX

// The first groups are the roots and what they share, by number, and hold no blocks.
struct group {
    uint32_t parent;
    uint32_t root;
    uint32_t depth;
    uint32_t likeness;
    uint32_t type;
    uint32_t site;
    uint32_t place; // among the holders
    uint64_t size_bytes;
    struct block_sum own;
    uint64_t retained_bytes;
    double site_bytes;
};

struct grouping {
    VECTOR(struct group) groups;
    struct index keys;        // a group, and the likeness of a block under it
    VECTOR(uint32_t) targets; // for each key, the group that such a block joins
};

// Blocks are alike if they have one type, or else one small size or one power of two.
static uint32_t likeness_of(uint32_t type, uint64_t size_bytes) {
    if (type) return MAX_EXACT_BYTES + 64 + type;
    if (size_bytes <= MAX_EXACT_BYTES) return (uint32_t)size_bytes;
    return MAX_EXACT_BYTES + 64 - (uint32_t)__builtin_clzll(size_bytes);
}

// A chain folds when a block is like its holder, or a step from one likeness to another recurs.
static uint32_t recurring_group(const struct group *groups, uint32_t parent, uint32_t likeness) {
    if (groups[parent].depth && groups[parent].likeness == likeness) return parent;
    for (uint32_t i = parent; groups[i].depth > 1; i = groups[i].parent)
        if (groups[i].likeness == likeness &&
            groups[groups[i].parent].likeness == groups[parent].likeness)
            return i;
    return NO_NODE;
}

static uint32_t group_under(struct grouping *grouping, uint32_t parent, uint32_t likeness,
                            size_t most_keys) {
    const struct group *above = &grouping->groups.items[parent];
    if (above->likeness == MIXED) return parent;
    if (above->depth >= MAX_DEPTH) likeness = MIXED;
    uint32_t key;
    const uint64_t words[] = {(uint64_t)parent << 32 | likeness};
    if (grouping->keys.count < most_keys) {
        if (!index_add(&grouping->keys, words, 1, &key)) return grouping->targets.items[key];
    } else {
        if (index_find(&grouping->keys, words, 1, &key)) return grouping->targets.items[key];
        likeness = MIXED;
        if (!INDEX_ADD(&grouping->keys, &key, (uint64_t)parent << 32 | likeness))
            return grouping->targets.items[key];
    }
    uint32_t target = recurring_group(grouping->groups.items, parent, likeness);
    if (target == NO_NODE) {
        const struct group group = {parent, above->root, above->depth + 1, likeness, .site = NONE};
        target = (uint32_t)grouping->groups.count;
        PUSH(grouping->groups, group);
    }
    PUSH(grouping->targets, target);
    return target;
}

static void add_to_group(struct group *group, uint32_t type, uint64_t size_bytes) {
    bool is_first = group->own.count++ == 0;
    group->own.bytes += size_bytes;
    group->type = is_first || group->type == type ? type : 0;
    group->size_bytes = is_first || group->size_bytes == size_bytes ? size_bytes : 0;
}

static void choose_sites(const struct graph *graph, const struct numbering *numbering,
                         const uint32_t *memberships, struct group *groups) {
    struct index keys = {0};
    double *sums = array_new(graph->input->sample_count, sizeof *sums);
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        const struct scanned_sample *sample = &graph->input->samples[i];
        uint32_t block = graph->sampled_blocks[i], key;
        if (block == NO_NODE || !numbering->numbers[block]) continue;
        uint32_t member_of = memberships[numbering->numbers[block]];
        INDEX_ADD(&keys, &key, member_of, sample->site);
        double bytes = sums[key] += (double)sample->size_bytes * sample->count;
        if (bytes <= groups[member_of].site_bytes) continue;
        groups[member_of].site_bytes = bytes;
        groups[member_of].site = sample->site;
    }
    index_free(&keys);
    array_free(sums);
}

// A group comes after its parent, which retains at least as much and was made earlier.
static int compare_retained(const void *left, const void *right) {
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->retained_bytes != b->retained_bytes)
        return COMPARE(b->retained_bytes, a->retained_bytes);
    return COMPARE(a, b);
}

static void list_largest(const struct graph *graph, struct grouping *grouping,
                         struct findings *findings) {
    struct group *groups = grouping->groups.items;
    VECTOR(struct group *) order = {0};
    for (struct group *group = groups + grouping->groups.count - 1; group->depth; group--) {
        group->retained_bytes += group->own.bytes;
        groups[group->parent].retained_bytes += group->retained_bytes;
        PUSH(order, group);
    }
    SORT(order, compare_retained);
    for (uint32_t i = 0; i < order.count && i < MAX_HOLDERS; i++) {
        struct group *group = order.items[i];
        group->place = i;
        PUSH(findings->holders,
             (struct holder){groups[group->parent].place, group->root,
                             type_name(graph, group->type, findings), group->size_bytes,
                             group->site, group->own, group->retained_bytes});
    }
    free((void *)order.items);
}

void list_holders(const struct graph *graph, const struct numbering *numbering,
                  const struct dominators *tree, const uint64_t *sizes, const uint32_t *types,
                  const uint32_t *root_places, struct findings *findings) {
    struct grouping grouping = {0};
    uint32_t *memberships = array_new(numbering->count, sizeof *memberships), node = 0;
    for (; node <= numbering->root_count; node++) memberships[node] = node;
    for (uint32_t number = 0; number <= 2 * numbering->root_count; number++)
        PUSH(grouping.groups, (struct group){.root = root_places[number], .place = NONE});
    for (uint32_t root = 0; root < numbering->root_count; root++) {
        memberships[0] =
            shared_number(numbering, root); // the virtual root dominates what is shared
        // The first roots must not use up the groups, so each earns some by its blocks.
        size_t most_keys = grouping.keys.count + 64 + (numbering->root_ends[root] - node) / 32;
        if (most_keys < MAX_GROUPS) most_keys = MAX_GROUPS;
        for (; node < numbering->root_ends[root]; node++) {
            memberships[node] = group_under(&grouping, memberships[tree->immediate[node]],
                                            likeness_of(types[node], sizes[node]), most_keys);
            add_to_group(&grouping.groups.items[memberships[node]], types[node], sizes[node]);
        }
    }
    choose_sites(graph, numbering, memberships, grouping.groups.items);
    list_largest(graph, &grouping, findings);
    array_free(memberships);
    index_free(&grouping.keys);
    free(grouping.groups.items);
    free(grouping.targets.items);
}
