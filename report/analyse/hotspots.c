#include "report/analyse/hotspots.h"

#include <stdlib.h>

typedef VECTOR(struct member) member_list;

uint64_t function_key(const struct model *model, uint32_t frame) {
    const char *function = model->frames.items[frame].function;
    return function ? (uintptr_t)function : ~(uint64_t)frame;
}

bool number_line(struct index *index, const struct model *model, uint32_t frame,
                 enum hs_stack_end stack_end, uint32_t *number) {
    if (frame == NONE) return INDEX_ADD(index, number, UINT64_MAX, 0, stack_end);
    const struct frame *place = &model->frames.items[frame];
    const struct module *module = &model->modules.items[place->module];
    const char *where = place->file        ? place->file
                        : module->build_id ? module->build_id
                                           : module->path;
    return INDEX_ADD(index, number, (uintptr_t)place->function, (uintptr_t)where,
                     place->function ? place->line : place->address);
}

struct hotspots hotspots_find(const struct model *model, enum view view,
                              const struct string_pool *alloc_fns) {
    struct hotspots hotspots = {.wrappers = wrappers_new(model, alloc_fns)};
    struct index index = {0};
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        if (!has_anything(&site->sums, view)) continue;
        struct walk position = blamed_position(&hotspots.wrappers, site->node);
        uint32_t number;
        number_line(&index, model, position.frame, site->stack_end, &number);
        if (number >= hotspots.list.count)
            PUSH(hotspots.list, (struct hotspot){.frame = position.frame,
                                                 .stack_end = site->stack_end,
                                                 .last_member = NONE});
        struct hotspot *hotspot = &hotspots.list.items[number];
        sums_add(&hotspot->sums, &site->sums);
        PUSH(hotspots.members, (struct member){position, hotspot->last_member,
                                               weight_of(model, &site->sums, view), (uint32_t)i});
        hotspot->last_member = (uint32_t)hotspots.members.count - 1;
    }
    for (size_t i = 0; i < hotspots.list.count; i++)
        ranking_add(&hotspots.order, i, model, &hotspots.list.items[i].sums, view);
    ranking_sort(&hotspots.order);
    index_free(&index);
    return hotspots;
}

struct hotspot hotspots_rival(const struct model *model, const struct hotspots *hotspots) {
    VECTOR(struct hotspot) lines = {0};
    struct index index = {0};
    struct hotspot rival = {.frame = NONE};
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        if (site->sums.peak_bytes.above <= 0) continue;
        uint32_t frame = blamed_position(&hotspots->wrappers, site->node).frame, number;
        number_line(&index, model, frame, site->stack_end, &number);
        if (number >= lines.count)
            PUSH(lines, (struct hotspot){.frame = frame, .stack_end = site->stack_end});
        sums_add(&lines.items[number].sums, &site->sums);
        if (lines.items[number].sums.peak_bytes.above > rival.sums.peak_bytes.above)
            rival = lines.items[number];
    }
    index_free(&index);
    free(lines.items);
    return rival;
}

// Moves every member to its next caller. Returns the function that weighs most there, or NONE.
static uint32_t heaviest_caller(const struct wrappers *wrappers, member_list *members,
                                double *most) {
    const struct model *model = wrappers->model;
    struct index functions = {0};
    double *sums = zeroed(members->count, sizeof *sums);
    uint32_t heaviest = NONE, number;
    for (size_t i = 0; i < members->count; i++) {
        struct member *member = &members->items[i];
        member->position = informative_caller(wrappers, member->position);
        if (member->position.frame == NONE) continue;
        INDEX_ADD(&functions, &number, function_key(model, member->position.frame));
        sums[number] += member->weight;
        if (heaviest != NONE && sums[number] <= *most) continue;
        heaviest = member->position.frame;
        *most = sums[number];
    }
    free(sums);
    index_free(&functions);
    return heaviest;
}

static void keep_members_in(const struct model *model, member_list *members, uint32_t frame) {
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        uint32_t here = members->items[i].position.frame;
        if (here != NONE && function_key(model, here) == function_key(model, frame))
            members->items[kept++] = members->items[i];
    }
    members->count = kept;
}

struct call_path hotspot_path(const struct model *model, const struct hotspots *hotspots,
                              const struct hotspot *hotspot) {
    struct call_path path = {0};
    if (hotspot->frame == NONE) return path;
    member_list members = {0};
    for (uint32_t i = hotspot->last_member; i != NONE; i = hotspots->members.items[i].previous)
        PUSH(members, hotspots->members.items[i]);
    while (path.count < MAX_PATH_FRAMES) {
        double weight = 0;
        uint32_t frame = heaviest_caller(&hotspots->wrappers, &members, &weight);
        if (frame == NONE || (path.count && weight < 0.6 * path.weights[0])) break;
        keep_members_in(model, &members, frame);
        path.frames[path.count] = frame;
        path.weights[path.count++] = weight;
    }
    free(members.items);
    return path;
}

void hotspots_free(struct hotspots *hotspots) {
    wrappers_free(&hotspots->wrappers);
    free(hotspots->list.items);
    free(hotspots->members.items);
    free(hotspots->order.items);
}
