#include "report/leaks/mappings.h"

#include <math.h>

#define LEAST_SHARE 0.1 // of the growth, for a line to be a suspect

// Also weighs each part by its share of them.
double mapped_between(const struct leak_search *search, double from, double to) {
    double sum = 0, *weights = search->weights;
    for (uint32_t i = search->first_part; i < search->end_part; i++) weights[i] = 0;
    for (size_t i = 0; i < search->model->mappings.count; i++) {
        const struct mapping *mapping = &search->model->mappings.items[i];
        double seconds = (double)mapping->born_ns / 1e9;
        if (mapping->process != search->process || mapping->part == NONE || seconds < from ||
            seconds > to)
            continue;
        weights[mapping->part] += (double)mapping->bytes;
        sum += (double)mapping->bytes;
    }
    return sum;
}

static bool has_mappings(const struct site_part *part) {
    return part->sums.views[VIEW_MAPPED].bytes > 0;
}

// The latest mappings may be about to go, so they count only if the others are too few.
double blame_mappings(struct leak_search *search, struct growth growth, double gain) {
    double from = growth.since_seconds;
    double sum = mapped_between(search, from, (from + 3 * growth.until_seconds) / 4);
    if (sum < gain / 3) sum = mapped_between(search, from, INFINITY);
    if (sum < gain / 3) sum = mapped_between(search, 0, INFINITY);
    if (sum < gain / 3) return 1;
    group_list groups = open_lines(search, has_mappings);
    double rest = 0;
    for (size_t i = 0; i < groups.count; i++) {
        part_list parts = groups.items[i];
        double bytes = 0;
        for (size_t j = 0; j < parts.count; j++) bytes += search->weights[parts.items[j]];
        struct growth share = growth;
        scale_rate(&share, bytes / sum);
        if (bytes >= LEAST_SHARE * sum)
            add_suspect(search, SUSPECT_MAPPING, parts, share);
        else
            rest += bytes / sum;
    }
    group_list_free(&groups);
    return rest;
}
