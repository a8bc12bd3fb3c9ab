#include "report/analyse/rank.h"

bool has_anything(const struct sums *sums, enum view view) {
    return sums->views[view].bytes >= 0.5 || sums->views[view].count >= 0.5;
}

void ranking_add(ranking *list, size_t index, const struct model *model, const struct sums *sums,
                 enum view view) {
    PUSH(*list, (struct ranked){(uint32_t)index, weight_of(model, sums, view),
                                weight_of(model, sums, VIEW_TOTAL)});
}

static int by_weight(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    if (a->weight != b->weight) return COMPARE(b->weight, a->weight);
    if (a->second_weight != b->second_weight) return COMPARE(b->second_weight, a->second_weight);
    return COMPARE(a->index, b->index);
}

void ranking_sort(ranking *list) {
    SORT(*list, by_weight);
}

ranking rank_sites(const struct model *model, enum view view) {
    ranking list = {0};
    for (size_t i = 0; i < model->sites.count; i++)
        ranking_add(&list, i, model, &model->sites.items[i].sums, view);
    ranking_sort(&list);
    return list;
}

ranking rank_processes(const struct model *model, enum view view) {
    ranking list = {0};
    for (size_t i = 0; i < model->processes.count; i++) {
        ranking_add(&list, i, model, &model->processes.items[i].sums, view);
        if (view == VIEW_PEAK && model->measure == MEASURE_BYTES)
            list.items[i].weight = process_bytes(model, &model->processes.items[i]);
    }
    ranking_sort(&list);
    return list;
}
