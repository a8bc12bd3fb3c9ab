// The call tree, from the outermost callers down to the lines that are to blame.
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/call_tree.h"
#include "report/render/text/tables.h"

#include <stdlib.h>

enum { MIN_NAME_COLUMNS = 24 };

#define LEAST_SHARE 0.02 // of a branch that is shown, unless --top says how many

struct branch {
    struct sums sums;
    uint32_t frame; // one that it stands for, or NONE
    bool is_shown;
    VECTOR(uint32_t) children; // heaviest first
};

struct tree {
    struct page *page;
    const struct model *model;
    enum view view;
    double least_weight; // of a row
    struct call_tree calls;
    VECTOR(struct branch) branches; // beside those of `calls`
};

static uint32_t descend(struct tree *tree, uint32_t parent, const char *name, uint32_t frame,
                        const struct sums *sums) {
    uint32_t child = call_tree_child(&tree->calls, parent, name);
    if (child >= tree->branches.count) PUSH(tree->branches, (struct branch){.frame = frame});
    sums_add(&tree->branches.items[child].sums, sums);
    return child;
}

// `names` keeps the name of each frame, once asked.
static void add_site(struct tree *tree, const struct wrappers *wrappers, const struct site *site,
                     char **names) {
    VECTOR(uint32_t) stack = {0};
    for (struct walk walk = blamed_position(wrappers, site->node); walk.frame != NONE;
         walk = informative_caller(wrappers, walk))
        PUSH(stack, walk.frame);
    const char *end = stack_end_label(site->stack_end, site->node != NONE);
    uint32_t branch = end ? descend(tree, CALL_TREE_ROOT, end, NONE, &site->sums) : CALL_TREE_ROOT;
    while (stack.count) {
        uint32_t frame = stack.items[--stack.count];
        if (!names[frame])
            names[frame] = frame_name(tree->model, &tree->model->frames.items[frame]);
        branch = descend(tree, branch, names[frame], frame, &site->sums);
    }
    free(stack.items);
}

// No branch is heavier than its parent, and a tie goes to the parent, so those shown are a tree.
static void choose_branches(struct tree *tree, size_t top) {
    ranking order = {0};
    for (uint32_t i = CALL_TREE_ROOT + 1; i < tree->branches.count; i++)
        PUSH(order, (struct ranked){
                        i, weight_of(tree->model, &tree->branches.items[i].sums, tree->view), 0});
    ranking_sort(&order);
    tree->least_weight = !top ? LEAST_SHARE * weight_of(tree->model, &tree->model->sums, tree->view)
                         : top < order.count ? order.items[top - 1].weight
                                             : 0;
    for (size_t i = 0; i < order.count; i++) {
        uint32_t index = order.items[i].index, parent = tree->calls.branches.items[index].parent;
        tree->branches.items[index].is_shown =
            top ? i < top : order.items[i].weight >= tree->least_weight;
        PUSH(tree->branches.items[parent].children, index);
    }
    free(order.items);
}

static void put_row(const struct tree *tree, const struct sums *sums, const char *guides,
                    const char *joint, enum style style, const char *label) {
    struct phrase cells = say_cells(tree->model, sums, tree->view);
    PAGE_SPANS(tree->page, {STYLE_PLAIN, cells.text}, {STYLE_FAINT, guides}, {STYLE_FAINT, joint},
               {style, label});
}

static void put_branch(const struct tree *tree, uint32_t index, const char *guides,
                       const char *joint) {
    const struct branch *branch = &tree->branches.items[index];
    size_t room = tree->page->columns - CELLS_COLUMNS - text_columns(guides) - text_columns(joint);
    char *label = branch->frame == NONE
                      ? text_copy(tree->calls.branches.items[index].name)
                      : fitted_name(tree->model, &tree->model->frames.items[branch->frame], room);
    put_row(tree, &branch->sums, guides, joint, branch->children.count ? STYLE_PLAIN : STYLE_NAME,
            label);
    free(label);
}

// A branch's children: those to show, which come first, and the rest.
struct child_rows {
    const uint32_t *children;
    size_t shown;
    size_t hidden; // zero if they are too light even for a row together
    struct sums rest;
};

static struct child_rows child_rows_of(const struct tree *tree, uint32_t parent, bool has_room) {
    const struct branch *branches = tree->branches.items;
    struct child_rows rows = {.children = branches[parent].children.items};
    size_t count = branches[parent].children.count;
    while (has_room && rows.shown < count && branches[rows.children[rows.shown]].is_shown)
        rows.shown++;
    for (size_t i = rows.shown; i < count; i++)
        sums_add(&rows.rest, &branches[rows.children[i]].sums);
    if (weight_of(tree->model, &rows.rest, tree->view) >= tree->least_weight)
        rows.hidden = count - rows.shown;
    return rows;
}

// An only child stands straight under its caller, so that deep stacks do not run off the page.
static void put_children(const struct tree *tree, uint32_t parent, const char *guides) {
    struct child_rows rows = child_rows_of(tree, parent, true);
    for (; rows.shown == 1 && !rows.hidden; rows = child_rows_of(tree, parent, true)) {
        parent = rows.children[0];
        put_branch(tree, parent, guides, "");
    }
    bool has_room = CELLS_COLUMNS + text_columns(guides) + MIN_NAME_COLUMNS <= tree->page->columns;
    rows = child_rows_of(tree, parent, has_room);
    for (size_t i = 0; i < rows.shown; i++) {
        bool is_last = i + 1 == rows.shown && !rows.hidden;
        put_branch(tree, rows.children[i], guides, is_last ? "└ " : "├ ");
        char *deeper = text_format("%s%s", guides, is_last ? "  " : "│ ");
        put_children(tree, rows.children[i], deeper);
        free(deeper);
    }
    if (rows.hidden)
        put_row(tree, &rows.rest, guides, "└ ", STYLE_FAINT,
                say("%zu %s", rows.hidden, has_room ? "smaller" : "too deep to fit").text);
}

void put_call_tree(struct page *page, const struct wrappers *wrappers,
                   const struct render_options *options, size_t lines) {
    (void)lines;
    const struct model *model = wrappers->model;
    struct tree tree = {page, model, options->view, 0, call_tree_new(""), {0}};
    PUSH(tree.branches, (struct branch){.frame = NONE});
    char **names = (char **)zeroed(model->frames.count, sizeof *names);
    for (size_t i = 0; i < model->sites.count; i++)
        if (has_anything(&model->sites.items[i].sums, tree.view))
            add_site(&tree, wrappers, &model->sites.items[i], names);
    choose_branches(&tree, options->top);
    page_styled(page, STYLE_HEADING, "%s %s%s, callers first",
                say_cell_headings(model, tree.view, "cum").text, view_title(model, tree.view),
                measure_remark(model));
    put_children(&tree, CALL_TREE_ROOT, " ");
    for (size_t i = 0; i < model->frames.count; i++) free(names[i]);
    free((void *)names);
    for (size_t i = 0; i < tree.branches.count; i++) free(tree.branches.items[i].children.items);
    free(tree.branches.items);
    call_tree_free(&tree.calls);
}
