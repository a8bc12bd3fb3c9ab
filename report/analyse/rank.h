// Puts things in order of weight, which is in the model's measure.
#ifndef HEAPSIEVE_REPORT_ANALYSE_RANK_H
#define HEAPSIEVE_REPORT_ANALYSE_RANK_H

#include "report/model/model.h"

struct ranked {
    uint32_t index;
    double weight;        // in the chosen view
    double second_weight; // breaks ties
};

typedef VECTOR(struct ranked) ranking;

// Whether a row for these sums would show more than zeros.
bool has_anything(const struct sums *sums, enum view view);

void ranking_add(ranking *list, size_t index, const struct model *model, const struct sums *sums,
                 enum view view);

// Heaviest first, and otherwise by index.
void ranking_sort(ranking *list);

ranking rank_sites(const struct model *model, enum view view);
ranking rank_processes(const struct model *model, enum view view);

#endif
