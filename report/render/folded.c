// Folded stacks, as flame graph tools read them: "outermost;...;innermost WEIGHT".
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/formats.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Stacks that differ only in line numbers are one branch here.
struct branch {
    uint32_t parent; // or NONE
    uint32_t label;  // in `labels`
    double weight;
};

struct tree {
    const struct model *model;
    struct string_pool labels;
    uint32_t *frame_labels;
    struct index index;
    VECTOR(struct branch) branches;
    VECTOR(uint32_t) stack; // scratch
};

static uint32_t label_of(struct tree *tree, const struct frame *frame) {
    char *raw = frame_label(tree->model, frame), *label = text_printable(raw);
    for (char *c = label; (c = strchr(c, ';'));) *c = ':';
    uint32_t number = string_number(&tree->labels, label);
    free(label);
    free(raw);
    return number;
}

static uint32_t add_to_branch(struct tree *tree, uint32_t parent, uint32_t label, double weight) {
    uint32_t number;
    INDEX_ADD(&tree->index, &number, (uint64_t)parent << 32 | label);
    if (number >= tree->branches.count) PUSH(tree->branches, (struct branch){parent, label, 0});
    tree->branches.items[number].weight += weight;
    return number;
}

static void add_site(struct tree *tree, const struct site *site, double weight) {
    const struct model *model = tree->model;
    for (struct walk walk = walk_from(model, site->node); walk.frame != NONE;
         walk_out(model, &walk))
        PUSH(tree->stack, tree->frame_labels[walk.frame]);
    const char *end = stack_end_label(site->stack_end, site->node != NONE);
    if (end) PUSH(tree->stack, string_number(&tree->labels, end));
    uint32_t branch = NONE;
    while (tree->stack.count) {
        uint32_t label = tree->stack.items[--tree->stack.count];
        branch = add_to_branch(tree, branch, label, tree->stack.count ? 0 : weight);
    }
}

static void put_branch(FILE *out, struct tree *tree, uint32_t branch, uint64_t weight) {
    for (; branch != NONE; branch = tree->branches.items[branch].parent)
        PUSH(tree->stack, tree->branches.items[branch].label);
    while (tree->stack.count) {
        fputs(tree->labels.strings.items[tree->stack.items[--tree->stack.count]], out);
        putc_unlocked(tree->stack.count ? ';' : ' ', out);
    }
    fprintf(out, "%" PRIu64 "\n", weight);
}

void render_folded(FILE *out, const struct model *model, const struct render_options *options) {
    struct tree tree = {.model = model,
                        .frame_labels = zeroed(model->frames.count, sizeof(uint32_t))};
    for (size_t i = 0; i < model->frames.count; i++)
        tree.frame_labels[i] = label_of(&tree, &model->frames.items[i]);
    for (size_t i = 0; i < model->sites.count; i++) {
        double weight = weight_of(model, &model->sites.items[i].sums, options->view);
        if (weight > 0) add_site(&tree, &model->sites.items[i], weight);
    }
    double carry = 0;
    for (uint32_t i = 0; i < tree.branches.count; i++) {
        uint64_t weight = round_carrying(tree.branches.items[i].weight, &carry);
        if (weight) put_branch(out, &tree, i, weight);
    }
    free(tree.stack.items);
    free(tree.branches.items);
    free(tree.frame_labels);
    index_free(&tree.index);
    string_pool_free(&tree.labels);
}
