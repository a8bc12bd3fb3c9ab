#include "report/analyse/histograms.h"

#include <stdlib.h>

// Blocks of one class weigh about the same, so each lifetime has its share of their variance.
static void add_class(struct histograms *histograms, const struct size_class *blocks) {
    struct hs_tally *sum = &histograms->sizes[blocks->size_class];
    sum->bytes += blocks->total.bytes;
    sum->count += blocks->total.count;
    sum->variance += blocks->total.variance;
    sum->samples += blocks->total.samples;
    histograms->bytes += blocks->total.bytes;
    for (size_t i = 0; blocks->total.bytes >= 1 && i < HS_LIFETIME_CLASSES; i++) {
        histograms->lifetimes[i].bytes += blocks->freed_bytes[i];
        histograms->lifetimes[i].variance +=
            blocks->total.variance * blocks->freed_bytes[i] / blocks->total.bytes;
    }
}

struct histograms histograms_of_process(const struct model *model, const struct process *process) {
    struct histograms histograms = {0};
    for (size_t i = 0; i < model->size_classes.count; i++)
        if (model->size_classes.items[i].process == process - model->processes.items)
            add_class(&histograms, &model->size_classes.items[i]);
    return histograms;
}

struct site_classes site_classes_new(const struct model *model) {
    struct site_classes classes = {model, zeroed(model->sites.count, sizeof(uint32_t)),
                                   zeroed(model->size_classes.count, sizeof(uint32_t))};
    for (size_t i = 0; i < model->sites.count; i++) classes.last[i] = NONE;
    for (uint32_t i = 0; i < model->size_classes.count; i++) {
        uint32_t part = model->size_classes.items[i].part;
        if (part == NONE) continue;
        uint32_t *last = &classes.last[model->parts.items[part].site];
        classes.previous[i] = *last;
        *last = i;
    }
    return classes;
}

void histograms_add_site(struct histograms *histograms, const struct site_classes *classes,
                         uint32_t site) {
    for (uint32_t i = classes->last[site]; i != NONE; i = classes->previous[i])
        add_class(histograms, &classes->model->size_classes.items[i]);
}

void site_classes_free(struct site_classes *classes) {
    free(classes->last);
    free(classes->previous);
}

uint64_t least_size_bytes(size_t size_class) {
    return size_class ? most_size_bytes(size_class - 1) + 1 : 0;
}

uint64_t most_size_bytes(size_t size_class) {
    return UINT64_C(1) << size_class;
}

uint64_t least_lifetime_ns(size_t lifetime_class) {
    uint64_t ns = lifetime_class ? 100000 : 0;
    for (size_t i = 1; i < lifetime_class; i++) ns *= 10;
    return ns;
}
