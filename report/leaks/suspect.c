#include "report/leaks/suspect.h"

#include "report/analyse/hotspots.h"

#include <stdlib.h>

#define NEARLY_ALL 0.9

bool is_open(const struct leak_search *search, uint32_t part) {
    return !search->is_reported[part] &&
           !search->is_left_out[search->model->parts.items[part].site];
}

static struct walk blamed_in(const struct leak_search *search, uint32_t site) {
    return blamed_position(search->wrappers, search->model->sites.items[site].node);
}

bool is_same_line(const struct model *model, uint32_t one, uint32_t other) {
    if (one == other || one == NONE || other == NONE) return one == other;
    const struct frame *a = &model->frames.items[one], *b = &model->frames.items[other];
    return a->function && a->function == b->function && a->file == b->file && a->line == b->line;
}

static size_t count_shared_lines(const struct leak_search *search, const struct suspect *suspect) {
    const struct model *model = search->model;
    const struct stack_share *stacks = suspect->stacks.items;
    struct walk blamed = blamed_in(search, stacks[0].site);
    size_t lines = SIZE_MAX;
    double share = stacks[0].share;
    for (size_t i = 1; i < suspect->stacks.count && share < NEARLY_ALL;
         share += stacks[i++].share) {
        struct walk a = blamed, b = blamed_in(search, stacks[i].site);
        size_t same = 0;
        for (; a.frame != NONE && (!same || is_same_line(model, a.frame, b.frame)); same++) {
            walk_out(model, &a);
            walk_out(model, &b);
        }
        if (same < lines) lines = same;
    }
    return lines;
}

int compare_suspects(const void *left, const void *right) {
    const struct suspect *a = left, *b = right;
    const struct growth *x = &a->growth, *y = &b->growth;
    if (x->verdict != y->verdict) return COMPARE(x->verdict, y->verdict);
    if (x->bytes_per_second != y->bytes_per_second)
        return COMPARE(y->bytes_per_second, x->bytes_per_second);
    if (a->most_bytes != b->most_bytes) return COMPARE(b->most_bytes, a->most_bytes);
    if (a->process != b->process) return COMPARE(a->process, b->process);
    return COMPARE(a->stacks.count ? a->stacks.items[0].site : NONE,
                   b->stacks.count ? b->stacks.items[0].site : NONE);
}

int compare_shares(const void *left, const void *right) {
    const struct stack_share *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->site, b->site);
}

static void add_part(struct suspect *suspect, struct leak_search *search, uint32_t number) {
    const struct model *model = search->model;
    struct sums sums = model->parts.items[number].sums;
    if (suspect->kind == SUSPECT_MAPPING) {
        sums = (struct sums){.views[VIEW_LIVE] = sums.views[VIEW_MAPPED]};
    } else {
        search->is_reported[number] = true;
        for (uint32_t i = search->details->parts[number].first_sample; i != NONE;
             i = search->details->next_sample[i])
            if (!suspect->oldest || model->live_samples.items[i].born_ns < suspect->oldest->born_ns)
                suspect->oldest = &model->live_samples.items[i];
    }
    sums_add(&suspect->sums, &sums);
    suspect->most_bytes +=
        suspect->growth.is_freed_at_exit
            ? part_live_bytes(model, &search->run, number, suspect->growth.until_seconds)
            : sums.views[VIEW_LIVE].bytes;
}

void add_suspect(struct leak_search *search, enum suspect_kind kind, part_list parts,
                 struct growth growth) {
    struct suspect suspect = {.kind = kind, .process = search->process, .growth = growth};
    struct index sites = {0};
    uint32_t *numbers = zeroed(parts.count, sizeof *numbers);
    struct stack_share *sums = zeroed(parts.count, sizeof *sums);
    for (size_t i = 0; i < parts.count; i++) {
        uint32_t site = search->model->parts.items[parts.items[i]].site;
        INDEX_ADD(&sites, &numbers[i], site);
        sums[numbers[i]] =
            (struct stack_share){site, sums[numbers[i]].share + search->weights[parts.items[i]]};
    }
    double whole = 0;
    for (size_t i = 0; i < sites.count; i++) whole += sums[i].share > 0 ? sums[i].share : 0;
    for (size_t i = 0; i < sites.count; i++)
        if (sums[i].share > 0)
            PUSH(suspect.stacks, (struct stack_share){sums[i].site, sums[i].share / whole});
    for (size_t i = 0; i < parts.count; i++)
        if (sums[numbers[i]].share > 0) add_part(&suspect, search, parts.items[i]);
    index_free(&sites);
    free(numbers);
    free(sums);
    if (!suspect.stacks.count) return;
    SORT(suspect.stacks, compare_shares);
    if (kind != SUSPECT_SCATTERED) suspect.shared_lines = count_shared_lines(search, &suspect);
    PUSH(*search->suspects, suspect);
}

group_list group_parts(const struct leak_search *search, part_list parts, size_t lines) {
    const struct model *model = search->model;
    struct index line_numbers = {0}, paths = {0}, keys = {0};
    group_list groups = {0};
    for (size_t i = 0; i < parts.count; i++) {
        const struct site_part *part = &model->parts.items[parts.items[i]];
        uint32_t path = lines == SIZE_MAX ? part->site : NONE, line, number;
        struct walk walk = blamed_in(search, part->site);
        for (size_t j = 0; lines != SIZE_MAX && j < lines; j++) {
            number_line(&line_numbers, model, walk.frame, model->sites.items[part->site].stack_end,
                        &line);
            INDEX_ADD(&paths, &path, (uint64_t)path << 32 | line);
            if (walk.frame != NONE) walk_out(model, &walk);
        }
        INDEX_ADD(&keys, &number, path);
        while (groups.count <= number) PUSH(groups, (part_list){0});
        PUSH(groups.items[number], parts.items[i]);
    }
    index_free(&line_numbers);
    index_free(&paths);
    index_free(&keys);
    return groups;
}

group_list open_lines(const struct leak_search *search, part_test *test) {
    part_list parts = {0};
    for (uint32_t i = search->first_part; i < search->end_part; i++)
        if (is_open(search, i) && test(&search->model->parts.items[i])) PUSH(parts, i);
    group_list groups = group_parts(search, parts, 1);
    free(parts.items);
    return groups;
}

void group_list_free(group_list *groups) {
    for (size_t i = 0; i < groups->count; i++) free(groups->items[i].items);
    free(groups->items);
}
