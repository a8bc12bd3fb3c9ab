#include "report/leaks/groups.h"

#include "report/analyse/hotspots.h"
#include "report/leaks/overlap.h"

#include <math.h>
#include <stdlib.h>

static struct walk blamed_in(const struct leaks *leaks, const struct suspect *suspect) {
    return blamed_position(&leaks->wrappers,
                           leaks->model->sites.items[suspect->stacks.items[0].site].node);
}

uint32_t number_suspect_line(struct index *lines, const struct leaks *leaks,
                             const struct suspect *suspect) {
    uint32_t number;
    number_line(lines, leaks->model, blamed_in(leaks, suspect).frame,
                leaks->model->sites.items[suspect->stacks.items[0].site].stack_end, &number);
    return number;
}

// Its line, or else its program.
static uint32_t number_place(struct index *lines, const struct leaks *leaks,
                             const struct suspect *suspect) {
    return suspect->kind == SUSPECT_LINE || suspect->kind == SUSPECT_MAPPING
               ? number_suspect_line(lines, leaks, suspect)
               : leaks->model->processes.items[suspect->process].program;
}

// A worker has the frames of its fork beneath its own, and those differ if it replaced another.
static bool have_same_callers(const struct leaks *leaks, const struct suspect *one,
                              const struct suspect *other) {
    enum { LINES_COMPARED = 4 };
    size_t lines =
        one->shared_lines < other->shared_lines ? one->shared_lines : other->shared_lines;
    if (lines <= 1) return true;
    struct walk a = blamed_in(leaks, one), b = blamed_in(leaks, other);
    for (size_t i = 1; i < lines && i < LINES_COMPARED && a.frame != NONE && b.frame != NONE; i++) {
        walk_out(leaks->model, &a);
        walk_out(leaks->model, &b);
        if (!is_same_line(leaks->model, a.frame, b.frame)) return false;
    }
    return true;
}

static bool has_process(const struct suspect *const *suspects, size_t count, uint32_t process) {
    for (size_t i = 0; i < count; i++)
        if (suspects[i]->process == process) return true;
    return false;
}

// For a group of the same place and kind. Returns whether it took the suspect.
static bool join(const struct leaks *leaks, struct suspect_group *group,
                 const struct suspect *suspect) {
    const struct suspect *first = group->members.items[0];
    enum verdict verdict = suspect->growth.verdict;
    bool is_alike = verdict == first->growth.verdict &&
                    suspect->growth.is_freed_at_exit == first->growth.is_freed_at_exit;
    bool is_weaker = verdict == VERDICT_UNSURE && first->growth.verdict == VERDICT_GROWING;
    if (!(is_alike || is_weaker) ||
        has_process(group->members.items, group->members.count, suspect->process) ||
        has_process(group->unsure.items, group->unsure.count, suspect->process) ||
        (verdict != VERDICT_NEVER_FREED && !have_same_callers(leaks, first, suspect)))
        return false;
    if (is_alike)
        PUSH(group->members, suspect);
    else
        PUSH(group->unsure, suspect);
    return true;
}

static void sum_stacks(struct suspect_group *group) {
    struct suspect *sum = &group->sum;
    struct index sites = {0};
    double whole = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct suspect *member = group->members.items[i];
        double weight =
            fmax(member->growth.verdict <= VERDICT_UNSURE ? member->growth.bytes_per_second
                                                          : member->most_bytes,
                 1e-9);
        whole += weight;
        for (size_t j = 0; j < member->stacks.count; j++) {
            struct stack_share stack = member->stacks.items[j];
            uint32_t number;
            INDEX_ADD(&sites, &number, stack.site);
            if (number >= sum->stacks.count) PUSH(sum->stacks, (struct stack_share){stack.site, 0});
            sum->stacks.items[number].share += weight * stack.share;
        }
    }
    for (size_t i = 0; i < sum->stacks.count; i++) sum->stacks.items[i].share /= whole;
    SORT(sum->stacks, compare_shares);
    index_free(&sites);
}

// The processes' errors are independent, so they add in squares.
static void sum_rates(const struct model *model, struct suspect_group *group) {
    size_t count = model->processes.count;
    double *rates = zeroed(3 * count, sizeof *rates), *below = rates + count,
           *above = below + count;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct growth *growth = &group->members.items[i]->growth;
        uint32_t process = group->members.items[i]->process;
        rates[process] = growth->bytes_per_second;
        below[process] = pow(growth->bytes_per_second - growth->rate.low, 2);
        above[process] = pow(growth->rate.high - growth->bytes_per_second, 2);
    }
    double rate = highest_joint_rate(model, rates);
    group->sum.growth.bytes_per_second = rate;
    group->sum.growth.rate =
        (struct interval){fmax(rate - sqrt(highest_joint_rate(model, below)), 0),
                          rate + sqrt(highest_joint_rate(model, above))};
    free(rates);
}

static void sum_members(const struct model *model, struct suspect_group *group) {
    struct suspect *sum = &group->sum;
    *sum = *group->members.items[0];
    sum->stacks = (typeof(sum->stacks)){0};
    group->ended = has_ended(&model->processes.items[sum->process]);
    for (size_t i = 1; i < group->members.count; i++) {
        const struct suspect *member = group->members.items[i];
        sums_add(&sum->sums, &member->sums);
        sum->most_bytes += member->most_bytes;
        if (member->shared_lines < sum->shared_lines) sum->shared_lines = member->shared_lines;
        group->ended += has_ended(&model->processes.items[member->process]);
    }
    sum_stacks(group);
    if (sum->stacks.count > 1 && sum->shared_lines == SIZE_MAX && group->members.count > 1)
        sum->shared_lines = 1;
    if (group->members.count > 1 && sum->growth.verdict <= VERDICT_UNSURE) sum_rates(model, group);
}

static int compare_groups(const void *left, const void *right) {
    return compare_suspects(&((const struct suspect_group *)left)->sum,
                            &((const struct suspect_group *)right)->sum);
}

suspect_groups group_suspects(const struct leaks *leaks) {
    suspect_groups groups = {0};
    struct index lines = {0};
    uint32_t *places = zeroed(leaks->suspects.count, sizeof *places); // of each group
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct suspect *suspect = &leaks->suspects.items[i];
        uint32_t place = number_place(&lines, leaks, suspect);
        bool is_taken = false;
        for (size_t j = 0; !is_taken && j < groups.count; j++)
            is_taken = places[j] == place && groups.items[j].sum.kind == suspect->kind &&
                       join(leaks, &groups.items[j], suspect);
        if (is_taken) continue;
        places[groups.count] = place;
        struct suspect_group group = {.sum.kind = suspect->kind};
        PUSH(group.members, suspect);
        PUSH(groups, group);
    }
    for (size_t i = 0; i < groups.count; i++) sum_members(leaks->model, &groups.items[i]);
    SORT(groups, compare_groups);
    index_free(&lines);
    free(places);
    return groups;
}

void suspect_groups_free(suspect_groups *groups) {
    for (size_t i = 0; i < groups->count; i++) {
        free(groups->items[i].sum.stacks.items);
        free((void *)groups->items[i].members.items);
        free((void *)groups->items[i].unsure.items);
    }
    free(groups->items);
}
