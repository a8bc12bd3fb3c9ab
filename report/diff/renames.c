#include "report/diff/renames.h"

#include "report/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SAME_SHARE 0.02 // figures this close are the same
#define NOISE_DEVIATIONS 3
#define WELL_MEASURED 0.2 // the deviation of a difference, as a share of the bytes

enum {
    LEAST_SAMPLES = 10, // with fewer, chance alone may hide a function from the other side
    LEAST_SIGNS = 2,
    MOST_CANDIDATES = 256, // on each side; the heaviest
};

// Its sum is of all that it allocated, itself or through others.
struct function {
    const char *name;
    bool is_on[SIDES];
    struct hs_tally sum;
    const struct frame *place; // in its heaviest stack
    double place_bytes;
    size_t last_part;         // plus one: a recursive function counts once in a stack
    VECTOR(uint32_t) callers; // functions, or NONE for the end of a stack
    uint32_t successor;       // itself, unless it was renamed
    bool is_paired;
};

struct functions {
    VECTOR(struct function) list;
    struct index calls;
    uint32_t *of_frame[SIDES];
    VECTOR(struct function *) candidates[SIDES];
};

static void number_functions(struct functions *all, const struct model models[SIDES],
                             const struct matching *matching) {
    struct index names = {0};
    for (enum side side = 0; side < SIDES; side++) {
        all->of_frame[side] = zeroed(models[side].frames.count, sizeof(uint32_t));
        for (size_t i = 0; i < models[side].frames.count; i++) {
            uint32_t *number = &all->of_frame[side][i];
            INDEX_ADD(&names, number, (uintptr_t)matching->names[side][i]);
            if (*number >= all->list.count)
                PUSH(all->list,
                     (struct function){.name = matching->names[side][i], .successor = *number});
            all->list.items[*number].is_on[side] = true;
        }
    }
    index_free(&names);
}

static void add_part(struct functions *all, const struct model *model, enum side side, size_t index,
                     double weight) {
    const struct site_part *part = &model->parts.items[index];
    const struct hs_tally *tally =
        &part->sums.views[part->sums.views[VIEW_TOTAL].count > 0 ? VIEW_TOTAL : VIEW_MAPPED_PEAK];
    for (struct walk walk = walk_from(model, model->sites.items[part->site].node);
         walk.frame != NONE;) {
        const struct frame *frame = &model->frames.items[walk.frame];
        uint32_t number = all->of_frame[side][walk.frame], unused;
        struct function *function = &all->list.items[number];
        walk_out(model, &walk);
        if (!frame->function || function->is_on[BEFORE] == function->is_on[AFTER]) continue;
        uint32_t caller = walk.frame == NONE ? NONE : all->of_frame[side][walk.frame];
        if (INDEX_ADD(&all->calls, &unused, number, caller)) PUSH(function->callers, caller);
        if (function->last_part == index + 1) continue;
        function->last_part = index + 1;
        function->sum.bytes += weight * tally->bytes;
        function->sum.count += weight * tally->count;
        function->sum.variance += weight * weight * tally->variance;
        function->sum.samples += tally->samples;
        if (tally->bytes <= function->place_bytes) continue;
        function->place = frame;
        function->place_bytes = tally->bytes;
    }
}

static int by_bytes(const void *left, const void *right) {
    const struct function *a = *(struct function *const *)left,
                          *b = *(struct function *const *)right;
    return a->sum.bytes != b->sum.bytes ? COMPARE(b->sum.bytes, a->sum.bytes) : COMPARE(a, b);
}

static void choose_candidates(struct functions *all, enum side side) {
    for (size_t i = 0; i < all->list.count; i++) {
        struct function *function = &all->list.items[i];
        bool is_sure = function->sum.samples >= LEAST_SAMPLES || function->sum.variance < 1;
        if (function->is_on[side] && function->place && function->name[0] != '[' && is_sure)
            PUSH(all->candidates[side], function);
    }
    SORT(all->candidates[side], by_bytes);
    if (all->candidates[side].count > MOST_CANDIDATES)
        all->candidates[side].count = MOST_CANDIDATES;
}

static bool share_caller(const struct functions *all, const struct function *old,
                         const struct function *new) {
    for (size_t i = 0; i < old->callers.count; i++) {
        uint32_t caller = old->callers.items[i];
        if (caller != NONE) caller = all->list.items[caller].successor;
        for (size_t j = 0; j < new->callers.count; j++)
            if (new->callers.items[j] == caller) return true;
    }
    return false;
}

static double distance(double a, double b) {
    return fabs(a - b) / fmax(a, b);
}

// The number of signs, and under one more for closeness in bytes, which settles ties.
static double likeness(const struct function *old, const struct function *new) {
    const struct hs_tally *a = &old->sum, *b = &new->sum;
    const char *old_file = old->place->file, *new_file = new->place->file;
    double noise = sqrt(a->variance + b->variance) / fmax(a->bytes, b->bytes);
    bool same_bytes = distance(a->bytes, b->bytes) <= SAME_SHARE + NOISE_DEVIATIONS * noise;
    bool same_size = distance(a->bytes / a->count, b->bytes / b->count) <= SAME_SHARE;
    bool same_file = old_file && new_file && strcmp(file_name(old_file), file_name(new_file)) == 0;
    bool same_line = old->place->line && old->place->line == new->place->line;
    return same_bytes + (same_bytes && noise <= WELL_MEASURED) + same_size + same_file + same_line +
           (1 - distance(a->bytes, b->bytes)) / 2;
}

// Pairs the two that are most alike, if any are. That may let the functions that they call pair.
static bool pair_best(struct functions *all, rename_list *renames) {
    struct function *best[SIDES] = {0};
    double most = LEAST_SIGNS;
    for (size_t i = 0; i < all->candidates[BEFORE].count; i++) {
        struct function *old = all->candidates[BEFORE].items[i];
        for (size_t j = 0; !old->is_paired && j < all->candidates[AFTER].count; j++) {
            struct function *new = all->candidates[AFTER].items[j];
            double score = new->is_paired ? 0 : likeness(old, new);
            if (!(score > most) || !share_caller(all, old, new)) continue;
            most = score;
            best[BEFORE] = old;
            best[AFTER] = new;
        }
    }
    if (!best[BEFORE]) return false;
    best[BEFORE]->is_paired = best[AFTER]->is_paired = true;
    best[BEFORE]->successor = best[AFTER]->successor;
    PUSH(*renames, (struct rename){{best[BEFORE]->name, best[AFTER]->name}});
    return true;
}

static void functions_free(struct functions *all) {
    for (enum side side = 0; side < SIDES; side++) {
        free(all->of_frame[side]);
        free((void *)all->candidates[side].items);
    }
    for (size_t i = 0; i < all->list.count; i++) free(all->list.items[i].callers.items);
    free(all->list.items);
    index_free(&all->calls);
}

rename_list pair_renamed(const struct model models[SIDES], const struct runs runs[SIDES],
                         struct matching *matching) {
    struct functions all = {0};
    rename_list renames = {0};
    number_functions(&all, models, matching);
    for (enum side side = 0; all.list.count && side < SIDES; side++) {
        for (size_t i = 0; i < models[side].parts.count; i++)
            add_part(&all, &models[side], side, i,
                     run_weight(&runs[side], models[side].parts.items[i].process));
        choose_candidates(&all, side);
    }
    while (pair_best(&all, &renames)) continue;
    for (size_t i = 0; renames.count && i < models[BEFORE].frames.count; i++)
        matching->names[BEFORE][i] =
            all.list.items[all.list.items[all.of_frame[BEFORE][i]].successor].name;
    functions_free(&all);
    return renames;
}
