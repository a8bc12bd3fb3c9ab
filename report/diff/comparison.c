#include "report/diff/comparison.h"

#include "report/analyse/wrappers.h"
#include "report/base/text.h"
#include "report/diff/matching.h"
#include "report/model/labels.h"
#include "sampler/throttle.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_CALLERS = 6 };

#define PEAK_LEAN 2 // in deviations, for a heap that stays long near its peak

// One side's sites, on their way into the trees.
struct source {
    enum side side;
    const struct model *model;
    const char **names;
    struct wrappers wrappers;
    VECTOR(uint32_t) frames; // of the site at hand
};

// The gap at which a site with few samples, or none, was probably sampled.
static double usual_interval_bytes(const struct model *model, enum view view) {
    if (view == VIEW_MAPPED) return 0;
    double widest = model->sums.max_interval_bytes;
    if (!model->samples) return widest;
    return fmin(widest, (double)model->allocated_bytes / (double)model->samples);
}

// A process that has not ended has yet to count its threads' open buffers.
static double uncounted_variance(const struct model *model) {
    double variance = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (process->header.end != HS_END_NONE || process->sums.max_interval_bytes == 0) continue;
        double threads = 0;
        for (size_t j = 0; j < process->threads.count; j++)
            threads += process->threads.items[j].threads;
        double open_bytes = fmin(HS_MOST_BUFFER_BYTES, (double)process->header.allocated_bytes);
        variance += fmax(threads, 1) * open_bytes * open_bytes / 12; // each is uniform
    }
    return variance;
}

struct estimate whole_estimate(const struct model *model, enum view view) {
    const struct hs_tally *tally = &model->sums.views[view];
    if (view == VIEW_TOTAL)
        return (struct estimate){(double)model->allocated_bytes, uncounted_variance(model),
                                 tally->samples, 0};
    return (struct estimate){tally->bytes, tally->variance, tally->samples,
                             usual_interval_bytes(model, view)};
}

// A peak leans high by some multiple of its own deviation. That cancels only if both were sampled
// alike, so what may be left of it counts as noise.
static struct change whole_change(const struct model models[SIDES], enum view view) {
    struct change change = {
        .sides = {whole_estimate(&models[BEFORE], view), whole_estimate(&models[AFTER], view)}};
    change_measure(&change);
    double lean = sqrt(change.sides[AFTER].variance) - sqrt(change.sides[BEFORE].variance);
    if (view == VIEW_PEAK) change.deviation = hypot(change.deviation, PEAK_LEAN * lean);
    changes_sift((struct change *[]){&change}, 1);
    return change;
}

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

static void credit(struct name_tree *tree, uint32_t leaf, enum side side,
                   const struct hs_tally *tally) {
    tree->branches.items[leaf].own_bytes[side] += tally->bytes;
    for (uint32_t i = leaf; i != NONE; i = tree->branches.items[i].parent) {
        struct estimate *sum = &tree->branches.items[i].change.sides[side];
        sum->bytes += tally->bytes;
        sum->variance += tally->variance;
        sum->samples += tally->samples;
    }
}

static void add_site(struct comparison *comparison, struct source *source,
                     const struct site *site) {
    const struct hs_tally *tally = &site->sums.views[comparison->view];
    if (tally->bytes < 0.5) return;
    const char *end =
        intern(&comparison->strings, stack_end_label(site->stack_end, site->node != NONE));
    source->frames.count = 0;
    for (struct walk walk = walk_from(source->model, site->node); walk.frame != NONE;
         walk_out(source->model, &walk))
        PUSH(source->frames, walk.frame);
    uint32_t at = end ? descend(&comparison->stacks, NONE, end, NULL) : NONE;
    for (size_t i = source->frames.count; i--;)
        at = descend_to_frame(&comparison->stacks, at, source, source->frames.items[i]);
    credit(&comparison->stacks, at, source->side, tally);

    at = site->node == NONE ? descend(&comparison->blame, NONE, end, NULL) : NONE;
    struct walk walk = blamed_position(&source->wrappers, site->node);
    for (int depth = 0; depth <= MAX_CALLERS && walk.frame != NONE; depth++) {
        at = descend_to_frame(&comparison->blame, at, source, walk.frame);
        walk = telling_caller(&source->wrappers, walk);
    }
    credit(&comparison->blame, at, source->side, tally);
}

// Measures every branch, and tests either all of them or the roots.
static void weigh(const struct comparison *comparison, struct name_tree *tree, bool tests_all) {
    VECTOR(struct change *) tested = {0};
    struct branch *branches = tree->branches.items;
    for (uint32_t i = 0; i < tree->branches.count; i++) {
        struct change *change = &branches[i].change;
        for (enum side side = 0; side < SIDES; side++)
            change->sides[side].interval_bytes =
                usual_interval_bytes(&comparison->models[side], comparison->view);
        change_measure(change);
        if (tests_all || branches[i].parent == NONE) PUSH(tested, change);
        if (branches[i].parent == NONE) continue;
        struct branch *parent = &branches[branches[i].parent];
        double sign = parent->change.bytes < 0 ? -1 : 1;
        double most =
            parent->lead == NONE ? parent->change.bytes / 2 : branches[parent->lead].change.bytes;
        if (sign * change->bytes > sign * most) parent->lead = i;
    }
    changes_sift(tested.items, tested.count);
    free((void *)tested.items);
}

static int by_importance(const void *left, const void *right) {
    const struct branch *a = *(const struct branch *const *)left;
    const struct branch *b = *(const struct branch *const *)right;
    if (a->change.is_real != b->change.is_real) return a->change.is_real ? -1 : 1;
    int order = COMPARE(fabs(b->change.bytes), fabs(a->change.bytes));
    return order ? order : COMPARE(a, b);
}

static void note(struct comparison *comparison, char *text) {
    PUSH(comparison->notices, intern(&comparison->strings, text));
    free(text);
}

static void add_notices(struct comparison *comparison, const struct matching *matching) {
    for (enum side side = 0; side < SIDES; side++)
        for (size_t i = 0; i < comparison->models[side].notices.count; i++)
            note(comparison, text_format("%s: %s", side == BEFORE ? "Before" : "After",
                                         comparison->models[side].notices.items[i]));
    for (size_t i = 0; i < matching->blurred.strings.count; i++) {
        const char *file = matching->blurred.strings.items[i];
        note(comparison, text_format("%s lacks names and may differ between the runs, so [%s] "
                                     "stands for any code in it. Keep its symbols to see more.",
                                     file, file));
    }
}

struct comparison compare_models(const struct model models[SIDES], enum view view,
                                 const struct string_pool *alloc_fns) {
    struct comparison result = {
        .models = models, .view = view, .whole = whole_change(models, view)};
    struct matching matching = matching_new(models, &result.strings);
    for (enum side side = 0; side < SIDES; side++) {
        struct source source = {.side = side,
                                .model = &models[side],
                                .names = matching.names[side],
                                .wrappers = wrappers_new(&models[side], alloc_fns)};
        for (size_t i = 0; i < source.model->sites.count; i++)
            add_site(&result, &source, &source.model->sites.items[i]);
        wrappers_free(&source.wrappers);
        free(source.frames.items);
    }
    weigh(&result, &result.stacks, true);
    weigh(&result, &result.blame, false);
    for (size_t i = 0; i < result.blame.branches.count; i++)
        if (result.blame.branches.items[i].parent == NONE)
            PUSH(result.sites, &result.blame.branches.items[i]);
    SORT(result.sites, by_importance);
    add_notices(&result, &matching);
    matching_free(&matching);
    return result;
}

const struct branch *leading_caller(const struct comparison *comparison,
                                    const struct branch *branch) {
    return branch->lead == NONE ? NULL : &comparison->blame.branches.items[branch->lead];
}

static void tree_free(struct name_tree *tree) {
    free(tree->branches.items);
    index_free(&tree->index);
}

void comparison_free(struct comparison *comparison) {
    tree_free(&comparison->stacks);
    tree_free(&comparison->blame);
    free((void *)comparison->sites.items);
    free((void *)comparison->notices.items);
    string_pool_free(&comparison->strings);
}
