#include "report/render/scan_sums.h"

#include <string.h>

void add_block_sum(struct block_sum *sum, struct block_sum more) {
    sum->bytes += more.bytes;
    sum->count += more.count;
}

static void add_roots(struct findings *sum, struct index *index, const struct findings *more) {
    for (size_t i = 0; i < more->roots.count; i++) {
        const struct found_root *root = &more->roots.items[i];
        uint32_t number;
        if (INDEX_ADD(index, &number, (uintptr_t)intern(&sum->strings, root->name),
                      (uintptr_t)intern(&sum->strings, root->place), root->kind))
            PUSH(sum->roots, *root);
        else
            add_block_sum(&sum->roots.items[number].retained, root->retained);
    }
}

static void add_classes(struct findings *sum, struct index *index, const struct findings *more) {
    for (size_t i = 0; i < more->classes.count; i++) {
        const struct block_class *class = &more->classes.items[i];
        uint32_t number;
        if (INDEX_ADD(index, &number, (uintptr_t)intern(&sum->strings, class->type),
                      class->size_bytes))
            PUSH(sum->classes,
                 (struct block_class){.type = class->type, .size_bytes = class->size_bytes});
        add_block_sum(&sum->classes.items[number].all, class->all);
        add_block_sum(&sum->classes.items[number].lost, class->lost);
    }
}

static void add_totals(struct findings *sum, const struct findings *more) {
    for (enum block_state state = 0; state < BLOCK_STATES; state++)
        add_block_sum(&sum->states[state], more->states[state]);
    if (sum->allocator && (!more->allocator || strcmp(sum->allocator, more->allocator) != 0))
        sum->allocator = "several allocators";
    sum->paused_ns += more->paused_ns;
    sum->has_every_block &= more->has_every_block;
    sum->has_requested_sizes &= more->has_requested_sizes;
    sum->has_profile |= more->has_profile;
    sum->may_miss_leaks |= more->may_miss_leaks;
    sum->may_invent_leaks |= more->may_invent_leaks;
    sum->knows_free_memory &= more->knows_free_memory;
    sum->free_bytes += more->free_bytes;
    sum->pinned_bytes += more->pinned_bytes;
}

static int by_retained_bytes(const void *left, const void *right) {
    const struct found_root *a = left, *b = right;
    if (a->retained.bytes == b->retained.bytes) return strcmp(a->name, b->name);
    return COMPARE(b->retained.bytes, a->retained.bytes);
}

static int by_class_bytes(const void *left, const void *right) {
    const struct block_class *a = left, *b = right;
    if (a->all.bytes != b->all.bytes) return COMPARE(b->all.bytes, a->all.bytes);
    return a->type && b->type ? strcmp(a->type, b->type) : COMPARE(a->size_bytes, b->size_bytes);
}

struct findings sum_findings(const struct scan_summary *summary) {
    const struct findings *first = &summary->processes.items[0].findings;
    struct findings sum = {.pid = first->pid,
                           .command = first->command,
                           .allocator = first->allocator,
                           .has_every_block = true,
                           .has_requested_sizes = true,
                           .may_miss_leaks = summary->is_partial,
                           .knows_free_memory = true};
    struct index roots = {0}, classes = {0};
    for (size_t i = 0; i < summary->processes.count; i++) {
        const struct findings *more = &summary->processes.items[i].findings;
        add_totals(&sum, more);
        add_roots(&sum, &roots, more);
        add_classes(&sum, &classes, more);
    }
    SORT(sum.roots, by_retained_bytes);
    SORT(sum.classes, by_class_bytes);
    index_free(&roots);
    index_free(&classes);
    return sum;
}

bool is_scan_complete(const struct findings *findings) {
    return findings->has_every_block && !findings->may_miss_leaks && !findings->may_invent_leaks;
}

struct sums scanned_sums(const struct model *model, const struct scanned_site *site,
                         const struct hs_tally *tally) {
    struct sums sums = {.max_interval_bytes = site->max_interval_bytes};
    sums.views[VIEW_TOTAL] = model->sites.items[site->site].sums.views[VIEW_TOTAL];
    sums.views[VIEW_LIVE] = *tally;
    return sums;
}

uint32_t model_site_of(const struct scanned_process *process, uint32_t site) {
    return site < process->model_sites.count ? process->model_sites.items[site] : NONE;
}
