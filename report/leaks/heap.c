#include "report/leaks/heap.h"

#include "report/leaks/growth.h"
#include "report/leaks/takeover.h"

#include <math.h>
#include <stdlib.h>

// How many lines the stacks of a group share.
static const size_t group_lines[] = {1, 2, 4, SIZE_MAX};

static bool has_live_blocks(const struct site_part *part) {
    return part->sums.views[VIEW_LIVE].samples > 0;
}

// A part that freed every block between two checkpoints can only add noise.
static bool has_held_blocks(const struct site_part *part) {
    return has_live_blocks(part) || part->history != NONE || part->lacks_history;
}

// A part's share of some growth. The first moments may be a neighbour starting up, and the first
// quarter of a history one filling up.
static double gain_of(const struct leak_search *search, uint32_t part,
                      const struct growth *growth) {
    double from = growth->since_seconds, to = growth->until_seconds;
    if (growth->verdict > VERDICT_UNSURE)
        return search->model->parts.items[part].sums.views[VIEW_LIVE].bytes;
    if (growth->is_of_old_blocks)
        return part_kept_bytes(search->details, part, fmax(from, to / 32), to);
    return part_live_bytes(search->model, &search->run, part, to) -
           part_live_bytes(search->model, &search->run, part, fmax(from, to / 4));
}

static void report(struct leak_search *search, enum suspect_kind kind, part_list parts,
                   struct growth growth) {
    for (size_t i = 0; i < parts.count; i++)
        search->weights[parts.items[i]] = gain_of(search, parts.items[i], &growth);
    add_suspect(search, kind, parts, growth);
}

// Stacks that take over a cache soon evict blocks of their own. Until then, they may as well be
// leaking while the cache is emptied.
static bool keeps_all(const struct evidence *evidence) {
    const struct hs_tally *live = &evidence->sums.views[VIEW_LIVE];
    return live->samples >= 2 * SURE_SAMPLES &&
           freed_late_bytes(evidence, evidence->run->end_seconds / 100) <= live->bytes / 100;
}

static struct growth judge(const struct leak_search *search, part_list parts, enum scope scope) {
    struct evidence evidence = evidence_of(search->details, &search->run, parts);
    struct growth growth = judge_growth(&evidence, scope);
    if (growth.verdict <= VERDICT_UNSURE && is_takeover(search, parts, &growth))
        growth.verdict =
            scope == SCOPE_LINE && keeps_all(&evidence) ? VERDICT_UNSURE : VERDICT_HEALTHY;
    evidence_free(&evidence);
    return growth.verdict == VERDICT_HEALTHY ? HEALTHY : growth;
}

// What has been found on one line so far. The parts that grow have weights above zero.
struct finding {
    struct growth growth; // of the first group
    double most_rate;     // the sum of the groups' rates
    double since_seconds; // the earliest
};

static void take_group(const struct leak_search *search, struct finding *finding, part_list parts,
                       struct growth growth) {
    for (size_t i = 0; i < parts.count; i++)
        search->weights[parts.items[i]] = gain_of(search, parts.items[i], &growth);
    finding->growth = graver(finding->growth, growth);
    finding->most_rate += growth.bytes_per_second;
    finding->since_seconds = fmin(finding->since_seconds, growth.since_seconds);
}

// Groups those of a line's parts that do not grow so far, and takes each group with this verdict or
// a graver one.
static void sift(const struct leak_search *search, struct finding *finding, part_list line,
                 enum verdict mildest) {
    size_t earlier_parts = 0, earlier_groups = 0;
    for (size_t level = 0; level < COUNT_OF(group_lines); level++) {
        part_list rest = {0};
        for (size_t i = 0; i < line.count; i++)
            if (search->weights[line.items[i]] <= 0) PUSH(rest, line.items[i]);
        group_list groups = group_parts(search, rest, group_lines[level]);
        bool is_new = rest.count != earlier_parts || groups.count != earlier_groups;
        for (size_t i = 0; is_new && i < groups.count; i++) {
            struct growth growth =
                judge(search, groups.items[i], level ? SCOPE_CALLER : SCOPE_LINE);
            if (growth.verdict <= mildest) take_group(search, finding, groups.items[i], growth);
        }
        earlier_parts = rest.count, earlier_groups = groups.count;
        group_list_free(&groups);
        free(rest.items);
    }
}

// Groups may have grown side by side, or one after the other, as when code was compiled again. What
// they gained together tells which.
static struct growth joint_growth(const struct leak_search *search, const struct finding *finding,
                                  part_list line) {
    struct growth growth = finding->growth;
    if (finding->most_rate <= growth.bytes_per_second) return growth;
    double from = finding->since_seconds, gain = 0;
    double to = growth.is_freed_at_exit || growth.is_under_load ? growth.until_seconds
                                                                : search->run.end_seconds;
    for (size_t i = 0; i < line.count; i++)
        if (search->weights[line.items[i]] > 0)
            gain += part_live_bytes(search->model, &search->run, line.items[i], to) -
                    part_live_bytes(search->model, &search->run, line.items[i], from);
    double rate = fmin(fmax(gain / (to - from), growth.bytes_per_second), finding->most_rate);
    scale_rate(&growth, rate / growth.bytes_per_second);
    growth.since_seconds = from;
    return growth;
}

// A stack that carries a leak on may be too new to have old blocks. It has freed none, and holds no
// more than the leak would.
static void take_young_stacks(const struct leak_search *search, part_list line,
                              const struct growth *growth) {
    double most =
        1.5 * growth->bytes_per_second * (search->run.end_seconds - growth->until_seconds);
    for (size_t i = 0; growth->is_of_old_blocks && i < line.count; i++) {
        uint32_t part = line.items[i];
        double young = part_kept_bytes(search->details, part, growth->until_seconds, INFINITY);
        if (search->weights[part] <= 0 && young <= most &&
            young >= 0.99 * search->model->parts.items[part].sums.views[VIEW_TOTAL].bytes)
            search->weights[part] = young;
    }
}

// A line is one suspect, however many groups of its stacks grow.
static void examine_line(struct leak_search *search, part_list line) {
    struct finding finding = {HEALTHY, 0, INFINITY};
    for (size_t i = 0; i < line.count; i++) search->weights[line.items[i]] = 0;
    sift(search, &finding, line, VERDICT_GROWING);
    sift(search, &finding, line,
         finding.growth.verdict == VERDICT_GROWING ? VERDICT_UNSURE : VERDICT_UNKNOWN);
    if (finding.growth.verdict == VERDICT_HEALTHY) return;
    take_young_stacks(search, line, &finding.growth);
    add_suspect(search, SUSPECT_LINE, line, joint_growth(search, &finding, line));
}

static double total_samples(const struct leak_search *search, part_list parts) {
    double samples = 0;
    for (size_t i = 0; i < parts.count; i++)
        samples += search->model->parts.items[parts.items[i]].sums.views[VIEW_TOTAL].samples;
    return samples;
}

// Takes together the lines with fewer samples than this.
static void sift_rest(struct leak_search *search, double most_samples) {
    group_list groups = open_lines(search, has_held_blocks);
    part_list parts = {0};
    size_t lines = 0;
    for (size_t i = 0; i < groups.count; i++) {
        if (total_samples(search, groups.items[i]) >= most_samples) continue;
        for (size_t j = 0; j < groups.items[i].count; j++) PUSH(parts, groups.items[i].items[j]);
        lines++;
    }
    struct growth growth = lines > 1 ? judge(search, parts, SCOPE_REST) : HEALTHY;
    if (growth.verdict == VERDICT_GROWING) report(search, SUSPECT_SCATTERED, parts, growth);
    free(parts.items);
    group_list_free(&groups);
}

void find_growing_stacks(struct leak_search *search) {
    group_list lines = open_lines(search, has_held_blocks);
    for (size_t i = 0; i < lines.count; i++) examine_line(search, lines.items[i]);
    group_list_free(&lines);
    sift_rest(search, INFINITY);
    sift_rest(search, SURE_SAMPLES); // a large cache may have hidden these
}

static struct growth judge_line_steps(const struct leak_search *search, part_list parts) {
    struct evidence evidence = evidence_of(search->details, &search->run, parts);
    struct growth growth = judge_steps(&evidence);
    evidence_free(&evidence);
    return growth.verdict != VERDICT_HEALTHY && is_takeover(search, parts, &growth) ? HEALTHY
                                                                                    : growth;
}

struct steps find_late_steps(struct leak_search *search) {
    struct steps steps = {0};
    group_list lines = open_lines(search, has_held_blocks);
    for (size_t i = 0; i < lines.count; i++) {
        struct growth growth = judge_line_steps(search, lines.items[i]);
        if (growth.verdict == VERDICT_HEALTHY) continue;
        if (search->run.process->header.end != HS_END_NONE && !is_detached(search->run.process)) {
            report(search, SUSPECT_LINE, lines.items[i], growth);
            continue;
        }
        steps.bytes += growth.bytes_per_second * (growth.until_seconds - growth.since_seconds);
        steps.most_bytes_per_second += growth.rate.high;
    }
    group_list_free(&lines);
    return steps;
}

void find_unfreed_stacks(struct leak_search *search) {
    group_list lines = open_lines(search, has_held_blocks);
    for (size_t i = 0; i < lines.count; i++)
        report(search, SUSPECT_LINE, lines.items[i],
               (struct growth){.verdict = VERDICT_NEVER_FREED});
    group_list_free(&lines);
}
