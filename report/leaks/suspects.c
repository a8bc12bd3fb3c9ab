#include "report/leaks/suspects.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "report/leaks/evidence.h"

#include <inttypes.h>
#include <stdlib.h>

#define RISK 0.01 // of a false accusation, for a whole report
#define SHORTEST_NS UINT64_C(1000000000)
enum { TESTABLE_SAMPLES = 7 }; // fewer can never be significant, so they use up no risk

// Stacks are judged alone, and those that are left are pooled by ever fewer frames.
static const size_t pool_depths[] = {SIZE_MAX, 4, 2, 1};

struct group {
    uint32_t first_part;
    uint32_t process;
    double samples;
};

struct inquiry {
    struct leaks *leaks;
    struct part_links links;
    bool *is_done;       // for each part: suppressed, or reported already
    uint32_t *next_part; // in its group
    VECTOR(struct group) groups;
};

double object_age_seconds(const struct model *model, const struct object *object) {
    const struct process *process =
        &model->processes.items[model->parts.items[object->part].process];
    return (double)(process->seen_ns - object->born_ns) / 1e9;
}

static bool is_too_short(const struct process *process) {
    return process->header.updated_ns < SHORTEST_NS || evidence_new(process).points < FEWEST_POINTS;
}

static bool is_idle(const struct process *process) {
    uint64_t idle_ns = process->seen_ns - process->header.updated_ns;
    return idle_ns > process->seen_ns / 4 && idle_ns > SHORTEST_NS;
}

static bool number_group(struct index *index, const struct leaks *leaks,
                         const struct site_part *part, size_t depth, uint32_t *number) {
    uint32_t node = leaks->model->sites.items[part->site].node;
    uint64_t key[6] = {part->process, depth == SIZE_MAX || node == NONE ? part->site : NONE};
    if (key[1] == NONE) {
        struct walk walk = blamed_position(&leaks->wrappers, node);
        for (size_t i = 0; i < depth && walk.frame != NONE; i++, walk_out(leaks->model, &walk))
            key[2 + i] = walk.frame + UINT64_C(1);
    }
    return index_add(index, key, COUNT_OF(key), number);
}

static void form_groups(struct inquiry *inquiry, size_t depth) {
    const struct model *model = inquiry->leaks->model;
    struct index index = {0};
    inquiry->groups.count = 0;
    for (uint32_t i = 0, number; i < model->parts.count; i++) {
        const struct site_part *part = &model->parts.items[i];
        bool ever_held = part->sums.views[VIEW_LIVE].samples > 0 || part->history != NONE;
        if (inquiry->is_done[i] || !ever_held) continue;
        number_group(&index, inquiry->leaks, part, depth, &number);
        if (number >= inquiry->groups.count)
            PUSH(inquiry->groups, (struct group){NONE, part->process, 0});
        struct group *group = &inquiry->groups.items[number];
        inquiry->next_part[i] = group->first_part;
        group->first_part = i;
        group->samples += part->sums.views[VIEW_TOTAL].samples;
    }
    index_free(&index);
}

static size_t wrapper_depth(const struct leaks *leaks, uint32_t node) {
    struct walk blamed = blamed_position(&leaks->wrappers, node);
    size_t depth = 0;
    for (struct walk walk = walk_from(leaks->model, node);
         walk.frame != NONE && (walk.node != blamed.node || walk.frame != blamed.frame);
         walk_out(leaks->model, &walk))
        depth++;
    return depth;
}

static struct suspect examine(const struct inquiry *inquiry, const struct group *group,
                              double risk) {
    const struct model *model = inquiry->leaks->model;
    const struct process *process = &model->processes.items[group->process];
    struct suspect suspect = {.process = group->process,
                              .site = model->parts.items[group->first_part].site,
                              .depth = SIZE_MAX};
    struct evidence evidence = evidence_new(process);
    struct index sites = {0};
    for (uint32_t i = group->first_part, number; i != NONE; i = inquiry->next_part[i]) {
        evidence_add(&evidence, model, &inquiry->links, i);
        suspect.stacks += INDEX_ADD(&sites, &number, model->parts.items[i].site);
    }
    index_free(&sites);
    suspect.sums = evidence.sums;
    for (size_t i = 0; i < evidence.survivors.count; i++)
        if (!suspect.oldest || evidence.survivors.items[i]->born_ns < suspect.oldest->born_ns)
            suspect.oldest = evidence.survivors.items[i];
    double live_bytes = evidence.sums.views[VIEW_LIVE].bytes;
    if (is_too_short(process))
        suspect.growth =
            (struct growth){.verdict = evidence.has_exited && live_bytes > 0 ? VERDICT_NEVER_FREED
                                                                             : VERDICT_HEALTHY,
                            .bytes_at_end = live_bytes};
    else
        suspect.growth = judge_growth(&evidence, risk);
    free((void *)evidence.survivors.items);
    return suspect;
}

// Reports the groups that grow and retires their parts, or else reports all the other verdicts.
static void sift(struct inquiry *inquiry, size_t depth, bool wants_growing) {
    struct leaks *leaks = inquiry->leaks;
    form_groups(inquiry, depth);
    double tests = 1;
    for (size_t i = 0; i < inquiry->groups.count; i++)
        tests += inquiry->groups.items[i].samples >= TESTABLE_SAMPLES;
    size_t rounds = COUNT_OF(pool_depths);
    for (size_t i = 0; i < inquiry->groups.count; i++) {
        const struct group *group = &inquiry->groups.items[i];
        struct suspect suspect = examine(inquiry, group, RISK / (double)rounds / tests);
        enum verdict *verdict = &suspect.growth.verdict;
        if (*verdict == VERDICT_HEALTHY || (wants_growing && *verdict != VERDICT_GROWING)) continue;
        // Loading data and then waiting looks just like a leak whose work has run out.
        if (*verdict == VERDICT_GROWING &&
            (!wants_growing || is_idle(&leaks->model->processes.items[group->process])))
            *verdict = VERDICT_UNSURE;
        if (suspect.stacks > 1)
            suspect.depth =
                wrapper_depth(leaks, leaks->model->sites.items[suspect.site].node) + depth;
        PUSH(leaks->suspects, suspect);
        for (uint32_t j = group->first_part; j != NONE; j = inquiry->next_part[j])
            inquiry->is_done[j] = true;
    }
}

static int compare_suspects(const void *left, const void *right) {
    const struct suspect *a = left, *b = right;
    const struct growth *x = &a->growth, *y = &b->growth;
    if (x->verdict != y->verdict) return COMPARE(x->verdict, y->verdict);
    if (x->bytes_per_second != y->bytes_per_second)
        return COMPARE(y->bytes_per_second, x->bytes_per_second);
    if (x->bytes_at_end != y->bytes_at_end) return COMPARE(y->bytes_at_end, x->bytes_at_end);
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->process, b->process);
}

static void note_process(struct leaks *leaks, const struct process *process) {
    const struct hs_header *header = &process->header;
    leaks->judged_processes += !is_too_short(process);
    if (is_idle(process))
        PUSH(leaks->notices,
             text_format("Pid %" PRIu32 " has been idle for %s, so a leak cannot be told from data "
                         "that it loaded. Give it work, and ask again.",
                         header->pid, say_duration(process->seen_ns - header->updated_ns).text));
    if (header->notices & HS_NOTICE_STOPPED)
        PUSH(leaks->notices,
             text_format("Pid %" PRIu32 " was not sampled all the time, so a leak may be missed or "
                         "its rate low. Let it run on with sampling started.",
                         header->pid));
    if (header->notices & (HS_NOTICE_NO_DETAILS | HS_NOTICE_CANNOT_GROW))
        PUSH(leaks->notices,
             text_format("The profile of pid %" PRIu32 " had no room for some histories or blocks, "
                         "so a leak may be missed. Raise HEAPSIEVE_MAX_SIZE.",
                         header->pid));
}

static void find_old_objects(struct leaks *leaks, const bool *is_suppressed, size_t most) {
    const struct model *model = leaks->model;
    old_object_list list = {0};
    for (size_t process = 0, i = 0; process < model->processes.count; process++) {
        list.count = 0;
        for (; i < model->objects.count &&
               model->parts.items[model->objects.items[i].part].process == process;
             i++)
            if (!is_suppressed[model->objects.items[i].part])
                PUSH(list, (struct old_object){&model->objects.items[i], 0});
        keep_old_objects(&list, most, model->processes.items[process].header.allocated_bytes);
        for (size_t j = 0; j < list.count; j++) PUSH(leaks->objects, list.items[j]);
    }
    free(list.items);
}

static void suppress(struct inquiry *inquiry, const struct suppressions *suppressions) {
    const struct model *model = inquiry->leaks->model;
    bool *nodes = suppressed_nodes(suppressions, model);
    for (size_t i = 0; i < model->parts.count; i++) {
        const struct site_part *part = &model->parts.items[i];
        uint32_t node = model->sites.items[part->site].node;
        inquiry->is_done[i] = node != NONE && nodes[node];
        if (inquiry->is_done[i])
            inquiry->leaks->suppressed_bytes += part->sums.views[VIEW_LIVE].bytes;
    }
    free(nodes);
}

struct leaks leaks_find(const struct model *model, const struct leak_options *options) {
    struct leaks leaks = {.model = model,
                          .lists_objects = options->objects > 0,
                          .wrappers = wrappers_new(model, &options->alloc_fns)};
    struct inquiry inquiry = {.leaks = &leaks,
                              .links = part_links_new(model),
                              .is_done = zeroed(model->parts.count, sizeof(bool)),
                              .next_part = zeroed(model->parts.count, sizeof(uint32_t))};
    suppress(&inquiry, &options->suppressions);
    if (options->objects) find_old_objects(&leaks, inquiry.is_done, options->objects);
    for (size_t i = 0; i < COUNT_OF(pool_depths); i++) sift(&inquiry, pool_depths[i], true);
    sift(&inquiry, SIZE_MAX, false);
    SORT(leaks.suspects, compare_suspects);
    for (size_t i = 0; i < model->notices.count; i++)
        PUSH(leaks.notices, text_copy(model->notices.items[i]));
    for (size_t i = 0; i < model->processes.count; i++)
        note_process(&leaks, &model->processes.items[i]);
    part_links_free(&inquiry.links);
    free(inquiry.is_done);
    free(inquiry.next_part);
    free(inquiry.groups.items);
    return leaks;
}

void leaks_free(struct leaks *leaks) {
    for (size_t i = 0; i < leaks->notices.count; i++) free(leaks->notices.items[i]);
    free((void *)leaks->notices.items);
    free(leaks->suspects.items);
    free(leaks->objects.items);
    wrappers_free(&leaks->wrappers);
}
