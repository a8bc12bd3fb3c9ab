// docs/leaks.md lists the fields.
#include "report/render/leaks.h"
#include "report/base/words.h"
#include "report/render/json/parts.h"
#include "report/scan/suspects.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const char *const verdicts[] = {[VERDICT_GROWING] = "growing",
                                       [VERDICT_UNSURE] = "unsure",
                                       [VERDICT_UNKNOWN] = "unknown",
                                       [VERDICT_NEVER_FREED] = "never_freed"};

static const char *const kinds[] = {[SUSPECT_LINE] = "heap",
                                    [SUSPECT_MAPPING] = "mapping",
                                    [SUSPECT_SCATTERED] = "scattered",
                                    [SUSPECT_OUTSIDE] = "outside",
                                    [SUSPECT_ALLOCATOR] = "allocator"};

enum { MOST_CALLERS = 16 };

static void put_sample(struct json *json, const struct model *model, const struct sample *sample) {
    json_put_uint(json, "size_bytes", sample->size_bytes);
    json_put_string(json, "address", say("0x%" PRIx64, sample->address).text);
    json_put_seconds(json, "born_seconds", sample->born_ns);
    json_put_fixed(json, "age_seconds", sample_age_seconds(model, sample), 6);
    json_put_fixed(json, "heap_bytes_at_birth", sample->heap_bytes, 0);
    json_put_string(json, "thread", model->parts.items[sample->part].thread);
}

// How many frames of its first stack stand for a suspect: the wrappers, and the lines that are
// shared.
static size_t depth_of(const struct leaks *leaks, const struct suspect *suspect) {
    size_t depth = suspect->shared_lines;
    if (!depth || depth == SIZE_MAX) return depth;
    uint32_t node = leaks->model->sites.items[suspect->stacks.items[0].site].node;
    struct walk blamed = blamed_position(&leaks->wrappers, node);
    for (struct walk walk = walk_from(leaks->model, node);
         walk.frame != NONE && (walk.node != blamed.node || walk.frame != blamed.frame);
         walk_out(leaks->model, &walk))
        depth++;
    return depth;
}

static void put_callers(struct json *json, const struct model *model,
                        const struct suspect *suspect) {
    json_begin_array(json, "callers");
    for (size_t i = 0; i < suspect->stacks.count && i < MOST_CALLERS; i++) {
        json_begin_object(json, NULL);
        json_put_fixed(json, "share", suspect->stacks.items[i].share, 4);
        put_json_frames(json, model, suspect->stacks.items[i].site, SIZE_MAX);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_scan(struct json *json, const struct model *model, const struct scan_summary *scan,
                     const struct suspect *suspect) {
    struct scanned_site sum = {0};
    const struct findings *findings = scan_of_suspect(scan, suspect, &sum);
    if (!findings) {
        json_put_null(json, "scan");
        return;
    }
    json_begin_object(json, "scan");
    put_json_scanned_site(json, model, &sum, findings->knows_free_memory);
    json_end_object(json);
    free(sum.held_by.items);
}

// What a suspect and a group both have.
static void put_figures(struct json *json, const struct suspect *suspect) {
    const struct growth *growth = &suspect->growth;
    const struct hs_tally *live = &suspect->sums.views[VIEW_LIVE];
    struct interval interval = sums_interval(&suspect->sums, VIEW_LIVE);
    json_put_string(json, "verdict", verdicts[growth->verdict]);
    json_put_string(json, "kind", kinds[suspect->kind]);
    json_put_fixed(json, "bytes_per_second", growth->bytes_per_second, 3);
    json_put_fixed(json, "bytes_per_second_low", growth->rate.low, 3);
    json_put_fixed(json, "bytes_per_second_high", growth->rate.high, 3);
    json_put_fixed(json, "bytes", live->bytes, 0);
    json_put_fixed(json, "bytes_low", interval.low, 0);
    json_put_fixed(json, "bytes_high", interval.high, 0);
    json_put_fixed(json, "count", live->count, 0);
    json_put_fixed(json, "samples", live->samples, 0);
    json_put_bool(json, "freed_at_exit", growth->is_freed_at_exit);
    json_put_uint(json, "stacks", suspect->stacks.count);
}

static void put_frames(struct json *json, const struct leaks *leaks,
                       const struct suspect *suspect) {
    put_json_frames(json, leaks->model,
                    suspect->stacks.count ? suspect->stacks.items[0].site : NONE,
                    depth_of(leaks, suspect));
    put_callers(json, leaks->model, suspect);
}

static void put_suspect(struct json *json, const struct leaks *leaks,
                        const struct scan_summary *scan, const struct suspect *suspect) {
    const struct model *model = leaks->model;
    const struct process *process = &model->processes.items[suspect->process];
    const struct growth *growth = &suspect->growth;
    json_line(json, 2);
    json_begin_object(json, NULL);
    put_figures(json, suspect);
    json_put_uint(json, "pid", process->header.pid);
    json_put_nonzero(json, "outer_pid", process->outer_pid);
    json_put_bool(json, "ended", has_ended(process));
    json_put_fixed(json, "since_seconds", growth->since_seconds, 3);
    json_put_bool(json, "under_load", growth->is_under_load);
    char *advice = suspect_advice(model, suspect);
    json_put_string(json, "next_step", advice);
    free(advice);
    if (suspect->oldest) {
        json_begin_object(json, "oldest");
        put_sample(json, model, suspect->oldest);
        json_end_object(json);
    } else {
        json_put_null(json, "oldest");
    }
    put_frames(json, leaks, suspect);
    put_scan(json, model, scan, suspect);
    json_end_object(json);
}

static void put_members(struct json *json, const char *key, const struct leaks *leaks,
                        const struct suspect *const *members, size_t count) {
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_put_uint(json, NULL, (uint64_t)(members[i] - leaks->suspects.items));
    json_end_array(json);
}

static void put_groups(struct json *json, const struct leaks *leaks) {
    suspect_groups groups = group_suspects(leaks);
    json_line(json, 1);
    json_begin_array(json, "groups");
    for (size_t i = 0; i < groups.count; i++) {
        const struct suspect_group *group = &groups.items[i];
        json_line(json, 2);
        json_begin_object(json, NULL);
        put_figures(json, &group->sum);
        json_put_uint(json, "processes", group->members.count);
        json_put_uint(json, "ended_processes", group->ended);
        put_members(json, "suspects", leaks, group->members.items, group->members.count);
        put_members(json, "unsure_suspects", leaks, group->unsure.items, group->unsure.count);
        put_frames(json, leaks, &group->sum);
        json_end_object(json);
    }
    json_end_array(json);
    suspect_groups_free(&groups);
}

static void put_old_sample(struct json *json, const struct model *model,
                           const struct old_sample *old) {
    const struct site_part *part = &model->parts.items[old->sample->part];
    json_line(json, 2);
    json_begin_object(json, NULL);
    put_sample(json, model, old->sample);
    json_put_uint(json, "pid", model->processes.items[part->process].header.pid);
    json_put_uint(json, "span_bytes", old->span_bytes);
    put_json_frames(json, model, part->site, SIZE_MAX);
    json_end_object(json);
}

static void put_account(struct json *json, const struct model *model,
                        const struct account *account) {
    json_line(json, 2);
    json_begin_object(json, NULL);
    json_put_uint(json, "pid", model->processes.items[account->process].header.pid);
    json_put_fixed(json, "from_seconds", account->from_seconds, 3);
    json_put_fixed(json, "to_seconds", account->to_seconds, 3);
    json_put_fixed(json, "resident_bytes", account->resident_bytes, 0);
    json_put_fixed(json, "outside_live_bytes", account->resident_bytes - account->heap_bytes, 0);
    json_put_fixed(json, "live_bytes", account->heap_bytes, 0);
    json_put_fixed(json, "suspect_bytes", account->suspect_bytes, 0);
    json_put_fixed(json, "left_out_bytes", account->left_out_bytes, 0);
    json_put_fixed(json, "other_bytes", account->rest_bytes, 0);
    json_put_fixed(json, "allocator_bytes_at_end", account->allocator_bytes, 0);
    json_put_fixed(json, "outside_heap_bytes_at_end", account->outside_bytes, 0);
    json_begin_array(json, "gainers");
    for (size_t i = 0; i < account->gainer_count; i++) {
        json_begin_object(json, NULL);
        json_put_fixed(json, "bytes", account->gainers[i].bytes, 0);
        put_json_frames(json, model, account->gainers[i].site, SIZE_MAX);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void render_leaks_json(FILE *out, const struct model *model, const struct render_options *options) {
    const struct leaks *leaks = options->leaks;
    struct json json = begin_json(out);
    json_line(&json, 1);
    put_json_process(&json, "process", model, first_process(model));
    json_line(&json, 1);
    json_put_bool(&json, "too_short", !leaks->accounts.count);
    json_put_fixed(&json, "suppressed_bytes", leaks->suppressed_bytes, 0);
    json_put_fixed(&json, "filtered_bytes", leaks->filtered_bytes, 0);
    json_put_bool(&json, "blind", leaks->blind_spot);
    json_put_fixed(&json, "least_leak_bytes", leaks->accounts.count ? leaks->least_bytes : NAN, 0);
    json_put_fixed(&json, "least_leak_bytes_per_second",
                   leaks->accounts.count ? leaks->least_bytes_per_second : NAN, 3);
    json_put_fixed(&json, "least_outside_leak_bytes",
                   leaks->accounts.count ? leaks->least_outside_bytes : NAN, 0);
    put_json_notices(&json, (const char *const *)leaks->notices.items, leaks->notices.count);
    json_line(&json, 1);
    json_begin_array(&json, "suspects");
    for (size_t i = 0; i < leaks->suspects.count; i++)
        put_suspect(&json, leaks, options->scan, &leaks->suspects.items[i]);
    json_end_array(&json);
    put_groups(&json, leaks);
    json_line(&json, 1);
    json_begin_array(&json, "growth");
    for (size_t i = 0; i < leaks->accounts.count; i++)
        put_account(&json, model, &leaks->accounts.items[i]);
    json_end_array(&json);
    json_line(&json, 1);
    json_begin_array(&json, "objects");
    for (size_t i = 0; i < leaks->samples.count; i++)
        put_old_sample(&json, model, &leaks->samples.items[i]);
    json_end_array(&json);
    json_finish(&json);
}
