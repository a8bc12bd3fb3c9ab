#include "report/leaks/evidence.h"

#include "report/model/details.h"

#include <stdlib.h>
#include <string.h>

// A busy writer moves on while its profile is read, so details may differ a little from the sums.
#define NEARLY_ALL 0.9

static uint32_t *empty_lists(size_t count) {
    return memset(zeroed(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

struct part_links part_links_new(const struct model *model) {
    struct part_links links = {empty_lists(model->parts.count), empty_lists(model->objects.count),
                               empty_lists(model->parts.count),
                               empty_lists(model->size_classes.count)};
    for (uint32_t i = 0; i < model->objects.count; i++) {
        uint32_t part = model->objects.items[i].part;
        links.next_object[i] = links.first_object[part];
        links.first_object[part] = i;
    }
    for (uint32_t i = 0; i < model->size_classes.count; i++) {
        uint32_t part = model->size_classes.items[i].part;
        if (part == NONE) continue;
        links.next_class[i] = links.first_class[part];
        links.first_class[part] = i;
    }
    return links;
}

void part_links_free(struct part_links *links) {
    free(links->first_object);
    free(links->next_object);
    free(links->first_class);
    free(links->next_class);
}

struct evidence evidence_new(const struct process *process) {
    const struct hs_header *header = &process->header;
    struct evidence evidence = {.has_history = true,
                                .has_lifetimes = true,
                                .has_survivors = true,
                                .has_exited = header->end != HS_END_NONE,
                                .was_stopped = header->notices & HS_NOTICE_STOPPED};
    double step = (double)checkpoint_step_ns(process) / 1e9, end = (double)header->updated_ns / 1e9;
    for (size_t i = 0; i < HS_HISTORY_POINTS && (double)i * step < end; i++)
        evidence.seconds[evidence.points++] = (double)i * step;
    evidence.seconds[evidence.points++] = end;
    return evidence;
}

void evidence_add(struct evidence *evidence, const struct model *model,
                  const struct part_links *links, uint32_t part_index) {
    const struct site_part *part = &model->parts.items[part_index];
    const struct hs_tally *views = part->sums.views;
    sums_add(&evidence->sums, &part->sums);
    for (size_t i = 0; i + 1 < evidence->points; i++)
        evidence->live_bytes[i] += live_at_checkpoint(model, part, i);
    evidence->live_bytes[evidence->points - 1] += views[VIEW_LIVE].bytes;
    evidence->has_history &= !part->lacks_history;

    double objects = 0, classed_bytes = 0;
    for (uint32_t i = links->first_object[part_index]; i != NONE; i = links->next_object[i]) {
        PUSH(evidence->survivors, &model->objects.items[i]);
        objects++;
    }
    for (uint32_t i = links->first_class[part_index]; i != NONE; i = links->next_class[i]) {
        classed_bytes += model->size_classes.items[i].total.bytes;
        for (size_t j = 0; j < HS_LIFETIME_CLASSES; j++)
            evidence->freed_bytes[j] += model->size_classes.items[i].freed_bytes[j];
    }
    // Without room, it is the latest blocks that go unrecorded, so a few are too many.
    bool ran_out = model->processes.items[part->process].header.notices &
                   (HS_NOTICE_NO_DETAILS | HS_NOTICE_CANNOT_GROW);
    evidence->has_survivors &= ran_out ? objects >= views[VIEW_LIVE].samples
                                       : objects + 2 >= NEARLY_ALL * views[VIEW_LIVE].samples;
    evidence->has_lifetimes &= !ran_out || classed_bytes >= views[VIEW_TOTAL].bytes;
}
