#include "report/analyse/groups.h"

#include "report/model/short_name.h"

#include <stdlib.h>

struct grouper {
    const struct model *model;
    enum grouping grouping;
    struct groups groups;
    struct index index;
    uint32_t *frame_groups; // each frame's group plus one, once asked
};

static uint32_t group_at(struct grouper *grouper, const char *name, uint32_t frame, uint64_t where,
                         uint64_t position) {
    uint32_t number;
    INDEX_ADD(&grouper->index, &number, (uintptr_t)name, where, position);
    if (number >= grouper->groups.list.count)
        PUSH(grouper->groups.list, (struct group){.name = name, .frame = frame, .last_site = NONE});
    return number;
}

// Overloads and a template's instances are one function, since they would look alike.
// Python's functions of one name are as many as their files.
static uint32_t find_group(struct grouper *grouper, uint32_t index) {
    const struct frame *frame = &grouper->model->frames.items[index];
    const char *module = grouper->model->modules.items[frame->module].path;
    if (grouper->grouping == GROUP_MODULE) return group_at(grouper, module, index, 0, 0);
    if (!frame->function) return group_at(grouper, NULL, index, (uintptr_t)module, frame->address);
    char *shortened = short_name_at(frame);
    const char *name = intern(&grouper->groups.names, shortened);
    free(shortened);
    return grouper->grouping == GROUP_LINE
               ? group_at(grouper, name, index, (uintptr_t)frame->file, frame->line)
               : group_at(grouper, name, index, frame->is_python ? (uintptr_t)frame->file : 0, 0);
}

static struct group *group_of(struct grouper *grouper, uint32_t frame) {
    if (frame != NONE && !grouper->frame_groups[frame])
        grouper->frame_groups[frame] = find_group(grouper, frame) + 1;
    uint32_t number = frame == NONE ? group_at(grouper, NULL, NONE, UINT64_MAX, 0)
                                    : grouper->frame_groups[frame] - 1;
    return &grouper->groups.list.items[number];
}

static void add_once(struct group *group, uint32_t site, const struct sums *sums) {
    if (group->last_site != site) sums_add(&group->cumulative, sums);
    group->last_site = site;
}

static void add_site(struct grouper *grouper, const struct wrappers *wrappers, uint32_t index,
                     bool with_wrappers) {
    const struct model *model = grouper->model;
    const struct site *site = &model->sites.items[index];
    struct walk blamed = blamed_position(wrappers, site->node);
    struct group *group = group_of(grouper, blamed.frame);
    sums_add(&group->flat, &site->sums);
    add_once(group, index, &site->sums);
    for (struct walk walk = with_wrappers ? walk_from(model, site->node) : blamed;
         walk.frame != NONE;) {
        add_once(group_of(grouper, walk.frame), index, &site->sums);
        if (with_wrappers)
            walk_out(model, &walk);
        else
            walk = next_caller(wrappers, walk);
    }
}

static void add_threads(struct grouper *grouper, enum view view) {
    for (size_t i = 0; i < grouper->model->parts.count; i++) {
        const struct site_part *part = &grouper->model->parts.items[i];
        uint32_t number =
            group_at(grouper, part->thread && *part->thread ? part->thread : NULL, NONE, 0, 0);
        sums_add(&grouper->groups.list.items[number].flat, &part->sums);
        sums_add(&grouper->groups.list.items[number].cumulative, &part->sums);
    }
    // A part with nothing in the view still widens its thread's interval at the peak.
    size_t kept = 0;
    for (size_t i = 0; i < grouper->groups.list.count; i++)
        if (has_anything(&grouper->groups.list.items[i].flat, view))
            grouper->groups.list.items[kept++] = grouper->groups.list.items[i];
    grouper->groups.list.count = kept;
}

struct groups groups_find(const struct wrappers *wrappers, enum view view, enum grouping grouping,
                          bool with_wrappers) {
    const struct model *model = wrappers->model;
    struct grouper grouper = {.model = model,
                              .grouping = grouping,
                              .frame_groups = zeroed(model->frames.count, sizeof(uint32_t))};
    if (grouping == GROUP_THREAD) add_threads(&grouper, view);
    for (uint32_t i = 0; grouping != GROUP_THREAD && i < model->sites.count; i++) {
        if (has_anything(&model->sites.items[i].sums, view))
            add_site(&grouper, wrappers, i, with_wrappers);
    }
    free(grouper.frame_groups);
    index_free(&grouper.index);
    return grouper.groups;
}

uint32_t *number_functions(const struct model *model) {
    struct grouper grouper = {.model = model, .grouping = GROUP_FUNCTION};
    uint32_t *numbers = zeroed(model->frames.count, sizeof *numbers);
    for (uint32_t i = 0; i < model->frames.count; i++) numbers[i] = find_group(&grouper, i);
    index_free(&grouper.index);
    groups_free(&grouper.groups);
    return numbers;
}

ranking rank_groups(const struct model *model, const struct groups *groups, enum view view,
                    bool by_cumulative) {
    ranking order = {0};
    for (uint32_t i = 0; i < groups->list.count; i++) {
        double flat = weight_of(model, &groups->list.items[i].flat, view);
        double cumulative = weight_of(model, &groups->list.items[i].cumulative, view);
        PUSH(order, by_cumulative ? (struct ranked){i, cumulative, flat}
                                  : (struct ranked){i, flat, cumulative});
    }
    ranking_sort(&order);
    return order;
}

void groups_free(struct groups *groups) {
    free(groups->list.items);
    string_pool_free(&groups->names);
}
