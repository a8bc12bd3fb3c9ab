// Stacks merged from their outermost frames by function name. One tree may take the stacks of
// several models. Whatever else belongs to a branch lives beside the tree, under its number.
#ifndef HEAPSIEVE_REPORT_RENDER_CALL_TREE_H
#define HEAPSIEVE_REPORT_RENDER_CALL_TREE_H

#include "report/model/model.h"

struct call_branch {
    uint32_t parent;  // an earlier branch, or NONE for the root
    const char *name; // in the tree's pool; not made safe to print
    double weight;    // its descendants' included
};

struct call_tree {
    VECTOR(struct call_branch) branches;
    struct string_pool names;
    struct index index;
};

enum { CALL_TREE_ROOT = 0 };

struct call_tree call_tree_new(const char *root_name);

// Finds or adds a branch.
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const char *name);

// Returns a new name for a frame's branch, or NULL to leave the frame out.
typedef char *frame_labeller(const struct model *model, const struct frame *frame);

// Adds the stack of each site that has anything in the view, unweighed. Returns each site's
// innermost branch, or NONE, in an array that the caller frees.
uint32_t *call_tree_add_sites(struct call_tree *tree, const struct model *model, enum view view,
                              frame_labeller *label_of);

// Adds to a branch and to all its ancestors.
void call_tree_weigh(struct call_tree *tree, uint32_t branch, double weight);

void call_tree_free(struct call_tree *tree);

#endif
