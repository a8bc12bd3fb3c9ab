#include "report/diff/comparison.h"

#include "report/analyse/wrappers.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/diff/endings.h"
#include "report/diff/matching.h"
#include "report/diff/overlap.h"
#include "report/diff/renames.h"
#include "report/diff/whole.h"
#include "report/model/labels.h"
#include "sampler/format/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CALLERS = 6 };

// One side's sites, on their way into the trees.
struct source {
    const struct model *model;
    const char **names;
    struct wrappers wrappers;
    VECTOR(uint32_t) frames; // of the site at hand
};

// A name that repeats its parent's adds nothing: a compiler may split a function in two.
static uint32_t descend(struct name_tree *tree, uint32_t parent, const char *name,
                        const char *file) {
    if (parent != NONE && tree->branches.items[parent].name == name) return parent;
    uint32_t number;
    if (INDEX_ADD(&tree->index, &number, parent, (uintptr_t)name))
        PUSH(tree->branches, (struct branch){.name = name, .parent = parent, .lead = NONE});
    if (file) tree->branches.items[number].file = file;
    return number;
}

static uint32_t descend_to_frame(struct name_tree *tree, uint32_t parent,
                                 const struct source *source, uint32_t frame) {
    const char *name = source->names[frame];
    return descend(tree, parent, name,
                   name[0] == '[' ? NULL : source->model->frames.items[frame].file);
}

static uint32_t add_stack(struct name_tree *tree, struct source *source, const struct site *site,
                          const char *end) {
    source->frames.count = 0;
    for (struct walk walk = walk_from(source->model, site->node); walk.frame != NONE;
         walk_out(source->model, &walk))
        PUSH(source->frames, walk.frame);
    uint32_t at = end ? descend(tree, NONE, end, NULL) : NONE;
    for (size_t i = source->frames.count; i--;)
        at = descend_to_frame(tree, at, source, source->frames.items[i]);
    return at;
}

static uint32_t add_blame(struct name_tree *tree, const struct source *source,
                          const struct site *site, const char *end) {
    uint32_t at = site->node == NONE ? descend(tree, NONE, end, NULL) : NONE;
    struct walk walk = blamed_position(&source->wrappers, site->node);
    for (int depth = 0; depth <= MAX_CALLERS && walk.frame != NONE;) {
        uint32_t callee = at;
        at = descend_to_frame(tree, at, source, walk.frame);
        depth += at != callee;
        walk = informative_caller(&source->wrappers, walk);
    }
    return at;
}

// Sums one run for each branch, with its children. `leaves` has each site's branch, or NONE.
static void sum_run(const struct comparison *comparison, struct name_tree *tree, enum side side,
                    const uint32_t *leaves, struct run_place run, struct hs_tally *sums) {
    const struct model *model = &comparison->models[side];
    const struct runs *runs = &comparison->runs[side];
    struct branch *branches = tree->branches.items;
    memset(sums, 0, tree->branches.count * sizeof *sums);
    for (size_t i = 0; i < model->parts.count; i++) {
        const struct site_part *part = &model->parts.items[i];
        uint32_t leaf = leaves[part->site];
        if (leaf == NONE || !is_in_run(runs, part->process, run)) continue;
        struct hs_tally tally = part->sums.views[comparison->view];
        hs_tally_add(&sums[leaf], tally);
        hs_tally_add(&branches[leaf].seen, sampled_tally(&part->sums, comparison->view));
        branches[leaf].own_weights[side] +=
            run_weight(runs, part->process) * tally_value(&tally, comparison->measure);
    }
    for (size_t i = tree->branches.count; i--;)
        if (branches[i].parent != NONE) hs_tally_add(&sums[branches[i].parent], sums[i]);
}

static void credit(const struct comparison *comparison, struct name_tree *tree, enum side side,
                   const uint32_t *leaves) {
    const struct runs *runs = &comparison->runs[side];
    size_t count = tree->branches.count;
    struct hs_tally *sums = zeroed(count, sizeof *sums);
    for (uint32_t work = 0; work < runs->repeats.count; work++) {
        struct repeats *repeats = zeroed(count, sizeof *repeats);
        for (uint32_t repeat = 0; repeat < runs->repeats.items[work]; repeat++) {
            sum_run(comparison, tree, side, leaves, (struct run_place){work, repeat}, sums);
            for (size_t i = 0; i < count; i++) {
                repeats_add(&repeats[i], tally_value(&sums[i], comparison->measure),
                            tally_variance(&sums[i], comparison->measure), sums[i].samples);
                tree->branches.items[i].mean_bytes[side] +=
                    sums[i].bytes / runs->repeats.items[work];
            }
        }
        for (size_t i = 0; i < count; i++)
            estimate_add_mean(&tree->branches.items[i].change.sides[side], &repeats[i]);
        free(repeats);
    }
    free(sums);
}

// Each site's branch in either tree, or NONE if it has nothing in the view.
struct leaves {
    uint32_t *stacks;
    uint32_t *blame;
};

static struct leaves add_sites(struct comparison *comparison, const struct model *model,
                               const char **names, const struct string_pool *alloc_fns) {
    struct source source = {
        .model = model, .names = names, .wrappers = wrappers_new(model, alloc_fns)};
    struct leaves leaves = {zeroed(model->sites.count, sizeof(uint32_t)),
                            zeroed(model->sites.count, sizeof(uint32_t))};
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        const char *end =
            intern(&comparison->strings, stack_end_label(site->stack_end, site->node != NONE));
        bool is_empty = weight_of(model, &site->sums, comparison->view) < 0.5;
        leaves.stacks[i] = is_empty ? NONE : add_stack(&comparison->stacks, &source, site, end);
        leaves.blame[i] = is_empty ? NONE : add_blame(&comparison->blame, &source, site, end);
    }
    wrappers_free(&source.wrappers);
    free(source.frames.items);
    return leaves;
}

// The trees are whole before either side is credited, since a branch that a side lacks has zero in
// each of its runs.
static void grow_trees(struct comparison *comparison, const struct matching *matching,
                       const struct string_pool *alloc_fns) {
    struct leaves leaves[SIDES];
    for (enum side side = 0; side < SIDES; side++)
        leaves[side] =
            add_sites(comparison, &comparison->models[side], matching->names[side], alloc_fns);
    for (enum side side = 0; side < SIDES; side++) {
        credit(comparison, &comparison->stacks, side, leaves[side].stacks);
        credit(comparison, &comparison->blame, side, leaves[side].blame);
        free(leaves[side].stacks);
        free(leaves[side].blame);
    }
}

// Measures every branch, and tests either all of them or the roots.
static void weigh(const struct comparison *comparison, struct name_tree *tree, bool tests_all) {
    VECTOR(struct change *) tested = {0};
    struct branch *branches = tree->branches.items;
    for (size_t i = tree->branches.count; i--;)
        if (branches[i].parent != NONE)
            hs_tally_add(&branches[branches[i].parent].seen, branches[i].seen);
    for (uint32_t i = 0; i < tree->branches.count; i++) {
        struct change *change = &branches[i].change;
        for (enum side side = 0; side < SIDES; side++)
            change->sides[side].missed =
                missed_by_site(&comparison->models[side], &comparison->runs[side], comparison->view,
                               &branches[i].seen);
        change_measure(change);
        if (tests_all || branches[i].parent == NONE) PUSH(tested, change);
        if (branches[i].parent == NONE) continue;
        struct branch *parent = &branches[branches[i].parent];
        double sign = parent->change.value < 0 ? -1 : 1;
        double most =
            parent->lead == NONE ? parent->change.value / 2 : branches[parent->lead].change.value;
        if (sign * change->value > sign * most) parent->lead = i;
    }
    changes_sift(tested.items, tested.count);
    free((void *)tested.items);
}

static int by_importance(const void *left, const void *right) {
    const struct branch *a = *(const struct branch *const *)left;
    const struct branch *b = *(const struct branch *const *)right;
    if (a->change.is_real != b->change.is_real) return a->change.is_real ? -1 : 1;
    int order = COMPARE(fabs(b->change.value), fabs(a->change.value));
    return order ? order : COMPARE(a, b);
}

static void note(struct comparison *comparison, char *text) {
    PUSH(comparison->notices, intern(&comparison->strings, text));
    free(text);
}

static void add_run_notices(struct comparison *comparison) {
    const struct runs *runs = comparison->runs;
    for (enum side side = 0; side < SIDES; side++)
        if (runs[side].mixes_builds)
            note(comparison, text_format("%s: The runs are of different builds of the program, and "
                                         "their mean is of neither. Delete the old profiles.",
                                         side == BEFORE ? "Before" : "After"));
    if (runs[BEFORE].commands != runs[AFTER].commands)
        note(comparison,
             text_format(
                 "The sides may not be the same work: the runs have %zu different command lines "
                 "before, and %zu after. Such runs are summed. Delete any old profiles.",
                 runs[BEFORE].commands, runs[AFTER].commands));
}

struct phrase say_compared(const struct comparison *comparison, double value) {
    return with_noun(comparison->models, comparison->view, say_in(comparison->measure, value));
}

static void compare_processes(struct comparison *comparison) {
    char *failure = describe_new_failure(comparison->models, comparison->runs);
    if (failure) {
        comparison->new_failure = intern(&comparison->strings, failure);
        note(comparison,
             text_format("After: %s. Work that was left undone looks like a saving.", failure));
        free(failure);
    }
    if (!sums_peaks(comparison->models, comparison->runs, comparison->view)) return;
    comparison->overlap = overlap_change(comparison->models, comparison->runs, comparison->view);
    note(comparison,
         text_format("These are sums of the processes' own peaks. Those that were alive "
                     "at one time held up to %s before, and up to %s after.",
                     say_compared(comparison, comparison->overlap.sides[BEFORE].value).text,
                     say_compared(comparison, comparison->overlap.sides[AFTER].value).text));
}

static void add_notices(struct comparison *comparison, const struct matching *matching) {
    for (enum side side = 0; side < SIDES; side++)
        for (size_t i = 0; i < comparison->models[side].notices.count; i++)
            note(comparison, text_format("%s: %s", side == BEFORE ? "Before" : "After",
                                         comparison->models[side].notices.items[i]));
    add_run_notices(comparison);
    for (size_t i = 0; i < matching->blurred.strings.count; i++) {
        const char *file = matching->blurred.strings.items[i];
        note(comparison, text_format("%s lacks names and may differ between the runs, so [%s] "
                                     "stands for any code in it. Keep its symbols to see more.",
                                     file, file));
    }
}

struct comparison compare_models(const struct model models[SIDES], enum view view,
                                 const struct string_pool *alloc_fns) {
    struct comparison result = {.models = models,
                                .view = view,
                                .measure = models[AFTER].measure,
                                .runs = {runs_of(&models[BEFORE]), runs_of(&models[AFTER])}};
    result.whole = whole_change(models, result.runs, view, result.measure);
    result.whole_bytes = whole_change(models, result.runs, view, MEASURE_BYTES);
    struct matching matching = matching_new(models, &result.strings);
    result.renames = pair_renamed(models, result.runs, &matching);
    grow_trees(&result, &matching, alloc_fns);
    weigh(&result, &result.stacks, true);
    weigh(&result, &result.blame, false);
    for (size_t i = 0; i < result.blame.branches.count; i++)
        if (result.blame.branches.items[i].parent == NONE)
            PUSH(result.sites, &result.blame.branches.items[i]);
    SORT(result.sites, by_importance);
    add_notices(&result, &matching);
    compare_processes(&result);
    matching_free(&matching);
    return result;
}

const struct branch *leading_caller(const struct comparison *comparison,
                                    const struct branch *branch) {
    return branch->lead == NONE ? NULL : &comparison->blame.branches.items[branch->lead];
}

const char *former_name(const struct comparison *comparison, const struct branch *branch) {
    for (size_t i = 0; i < comparison->renames.count; i++)
        if (comparison->renames.items[i].names[AFTER] == branch->name)
            return comparison->renames.items[i].names[BEFORE];
    return NULL;
}

static void tree_free(struct name_tree *tree) {
    free(tree->branches.items);
    index_free(&tree->index);
}

void comparison_free(struct comparison *comparison) {
    for (enum side side = 0; side < SIDES; side++) runs_free(&comparison->runs[side]);
    free(comparison->renames.items);
    tree_free(&comparison->stacks);
    tree_free(&comparison->blame);
    free((void *)comparison->sites.items);
    free((void *)comparison->notices.items);
    string_pool_free(&comparison->strings);
}
