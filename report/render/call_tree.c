#include "report/render/call_tree.h"

#include "report/model/labels.h"

#include <stdlib.h>

static uint32_t child_named(struct call_tree *tree, uint32_t parent, const char *pooled_name) {
    uint32_t number;
    INDEX_ADD(&tree->index, &number, parent, (uintptr_t)pooled_name);
    if (number >= tree->branches.count)
        PUSH(tree->branches, (struct call_branch){parent, pooled_name, 0});
    return number;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const char *name) {
    return child_named(tree, parent, intern(&tree->names, name));
}

struct call_tree call_tree_new(const char *root_name) {
    struct call_tree tree = {0};
    call_tree_child(&tree, NONE, root_name);
    return tree;
}

// `names` keeps the pooled name of each frame, once asked.
static uint32_t add_site(struct call_tree *tree, const struct model *model, const struct site *site,
                         frame_labeller *label_of, const char **names) {
    VECTOR(uint32_t) stack = {0};
    for (struct walk walk = walk_from(model, site->node); walk.frame != NONE;
         walk_out(model, &walk))
        PUSH(stack, walk.frame);
    const char *end = stack_end_label(site->stack_end, site->node != NONE);
    uint32_t branch = end ? call_tree_child(tree, CALL_TREE_ROOT, end) : CALL_TREE_ROOT;
    while (stack.count) {
        uint32_t frame = stack.items[--stack.count];
        if (!names[frame]) {
            char *label = label_of(model, &model->frames.items[frame]);
            if (!label) continue;
            names[frame] = intern(&tree->names, label);
            free(label);
        }
        branch = child_named(tree, branch, names[frame]);
    }
    free(stack.items);
    return branch;
}

uint32_t *call_tree_add_sites(struct call_tree *tree, const struct model *model, enum view view,
                              frame_labeller *label_of) {
    uint32_t *leaves = zeroed(model->sites.count, sizeof *leaves);
    const char **names = (const char **)zeroed(model->frames.count, sizeof *names);
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        leaves[i] = weight_of(model, &site->sums, view) > 0
                        ? add_site(tree, model, site, label_of, names)
                        : NONE;
    }
    free((void *)names);
    return leaves;
}

void call_tree_weigh(struct call_tree *tree, uint32_t branch, double weight) {
    for (; branch != NONE; branch = tree->branches.items[branch].parent)
        tree->branches.items[branch].weight += weight;
}

void call_tree_free(struct call_tree *tree) {
    free(tree->branches.items);
    string_pool_free(&tree->names);
    index_free(&tree->index);
}
