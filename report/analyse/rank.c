#include "report/analyse/rank.h"

bool has_anything(const struct sums *sums, enum view view) {
    return sums->views[view].bytes >= 0.5 || sums->views[view].count >= 0.5;
}

void ranking_add(ranking *list, size_t index, const struct sums *sums, enum view view) {
    PUSH(*list,
         (struct ranked){(uint32_t)index, sums->views[view].bytes, sums->views[VIEW_TOTAL].bytes});
}

static int by_weight(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    if (a->bytes != b->bytes) return COMPARE(b->bytes, a->bytes);
    if (a->total_bytes != b->total_bytes) return COMPARE(b->total_bytes, a->total_bytes);
    return COMPARE(a->index, b->index);
}

void ranking_sort(ranking *list) {
    SORT(*list, by_weight);
}

ranking rank_sites(const struct model *model, enum view view) {
    ranking list = {0};
    for (size_t i = 0; i < model->sites.count; i++)
        ranking_add(&list, i, &model->sites.items[i].sums, view);
    ranking_sort(&list);
    return list;
}

ranking rank_processes(const struct model *model, enum view view) {
    ranking list = {0};
    for (size_t i = 0; i < model->processes.count; i++) {
        ranking_add(&list, i, &model->processes.items[i].sums, view);
        if (view == VIEW_PEAK)
            list.items[i].bytes = process_bytes(model, &model->processes.items[i]);
    }
    ranking_sort(&list);
    return list;
}
