// docs/scan.md lists the fields.
#include "report/render/scan.h"
#include "report/render/json/parts.h"
#include "report/render/scan_sums.h"

#include <math.h>
#include <stdlib.h>

static void put_block_members(struct json *json, struct block_sum sum) {
    json_put_uint(json, "bytes", sum.bytes);
    json_put_uint(json, "count", sum.count);
}

static void put_blocks(struct json *json, const char *key, struct block_sum sum) {
    json_begin_object(json, key);
    put_block_members(json, sum);
    json_end_object(json);
}

static void put_totals(struct json *json, const struct findings *findings) {
    json_begin_object(json, "lost");
    put_block_members(json, findings_lost(findings));
    put_blocks(json, "direct", findings->states[LOST_DIRECTLY]);
    put_blocks(json, "indirect", findings->states[LOST_INDIRECTLY]);
    json_end_object(json);
    put_blocks(json, "reachable", findings->states[REACHABLE]);
    put_blocks(json, "suppressed", findings->states[SUPPRESSED]);
    bool knows = findings->knows_free_memory;
    json_put_fixed(json, "free_bytes", knows ? (double)findings->free_bytes : NAN, 0);
    json_put_fixed(json, "pinned_bytes", knows ? (double)findings->pinned_bytes : NAN, 0);
    json_put_seconds(json, "paused_seconds", findings->paused_ns);
    json_put_string(json, "allocator", findings->allocator);
    json_put_bool(json, "complete", is_scan_complete(findings));
    json_put_bool(json, "has_every_block", findings->has_every_block);
    json_put_bool(json, "has_requested_sizes", findings->has_requested_sizes);
    json_put_bool(json, "has_profile", findings->has_profile);
    json_put_bool(json, "may_miss_leaks", findings->may_miss_leaks);
    json_put_bool(json, "may_invent_leaks", findings->may_invent_leaks);
}

static void begin_list(struct json *json, const char *key) {
    json_line(json, 1);
    json_begin_array(json, key);
}

static void begin_row(struct json *json) {
    json_line(json, 2);
    json_begin_object(json, NULL);
}

static void put_processes(struct json *json, const struct scan_summary *summary) {
    begin_list(json, "processes");
    for (size_t i = 0; i < summary->processes.count; i++) {
        const struct findings *findings = &summary->processes.items[i].findings;
        begin_row(json);
        json_put_uint(json, "pid", findings->pid);
        json_put_string(json, "command", findings->command);
        put_totals(json, findings);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_root(struct json *json, const char *key, const struct found_root *root) {
    json_put_string(json, key, root->name);
    json_put_string(json, "kind", root_kind_names[root->kind]);
    json_put_string(json, "place", root->place);
}

static void put_roots(struct json *json, const struct findings *sum) {
    begin_list(json, "roots");
    for (size_t i = 0; i < sum->roots.count; i++) {
        const struct found_root *root = &sum->roots.items[i];
        begin_row(json);
        put_root(json, "name", root);
        json_put_uint(json, "retained_bytes", root->retained.bytes);
        json_put_uint(json, "retained_count", root->retained.count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_classes(struct json *json, const struct findings *sum, bool wants_types) {
    begin_list(json, wants_types ? "types" : "sizes");
    for (size_t i = 0; i < sum->classes.count; i++) {
        const struct block_class *class = &sum->classes.items[i];
        if ((class->type != NULL) != wants_types) continue;
        begin_row(json);
        if (wants_types)
            json_put_string(json, "name", class->type);
        else
            json_put_nonzero(json, "size_bytes", class->size_bytes);
        put_block_members(json, class->all);
        put_blocks(json, "lost", class->lost);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_index(struct json *json, const char *key, uint32_t index, size_t first) {
    if (index == NONE)
        json_put_null(json, key);
    else
        json_put_uint(json, key, first + index);
}

// `rows` has the place in "sites" of each site of the model, plus one.
static void put_holders_of(struct json *json, const struct scanned_process *process,
                           const uint32_t *rows, size_t first) {
    const struct findings *findings = &process->findings;
    for (size_t i = 0; i < findings->holders.count; i++) {
        const struct holder *holder = &findings->holders.items[i];
        uint32_t site = rows ? model_site_of(process, holder->site) : NONE;
        begin_row(json);
        json_put_uint(json, "pid", findings->pid);
        put_root(json, "root", &findings->roots.items[holder->root]);
        put_index(json, "parent", holder->parent, first);
        json_put_string(json, "type", holder->type);
        json_put_nonzero(json, "size_bytes", holder->size_bytes);
        put_index(json, "site", site == NONE || !rows[site] ? NONE : rows[site] - 1, 0);
        put_block_members(json, holder->own);
        json_put_uint(json, "retained_bytes", holder->retained_bytes);
        json_end_object(json);
    }
}

static void put_holders(struct json *json, const struct model *model,
                        const struct scan_summary *summary) {
    uint32_t *rows = model ? zeroed(model->sites.count, sizeof *rows) : NULL;
    for (uint32_t i = 0; rows && i < summary->sites.count; i++)
        rows[summary->sites.items[i].site] = i + 1;
    begin_list(json, "holders");
    for (size_t i = 0, first = 0; i < summary->processes.count; i++) {
        put_holders_of(json, &summary->processes.items[i], rows, first);
        first += summary->processes.items[i].findings.holders.count;
    }
    json_end_array(json);
    free(rows);
}

static void put_held_by(struct json *json, const struct scanned_site *site) {
    json_begin_array(json, "held_by");
    for (size_t i = 0; i < site->held_by.count; i++) {
        json_begin_object(json, NULL);
        put_root(json, "root", site->held_by.items[i].root);
        json_put_rounded(json, "bytes", site->held_by.items[i].bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_path(struct json *json, const struct scanned_site *site) {
    if (!site->path_root) {
        json_put_null(json, "path");
        return;
    }
    json_begin_object(json, "path");
    put_root(json, "root", site->path_root);
    json_begin_array(json, "steps");
    for (size_t i = 0; i < site->path_count; i++) {
        json_begin_object(json, NULL);
        json_put_uint(json, "offset_bytes", site->path[i].offset_bytes);
        json_put_string(json, "type", site->path[i].type);
        json_put_uint(json, "size_bytes", site->path[i].size_bytes);
        json_put_uint(json, "repeats", site->path[i].repeats);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void put_json_scanned_site(struct json *json, const struct model *model,
                           const struct scanned_site *site, bool knows_free_memory) {
    static const char *const keys[BLOCK_STATES] = {"lost_directly", "lost_indirectly", "suppressed",
                                                   "reachable"};
    struct sums sums = scanned_sums(model, site, &site->lost);
    put_json_view(json, "lost", &sums, VIEW_LIVE);
    for (enum block_state state = 0; state < BLOCK_STATES; state++) {
        sums = scanned_sums(model, site, &site->states[state]);
        put_json_view(json, keys[state], &sums, VIEW_LIVE);
    }
    json_put_fixed(json, "pinned_bytes", knows_free_memory ? site->pinned_bytes : NAN, 0);
    put_held_by(json, site);
    put_path(json, site);
}

void render_scan_json(FILE *out, const struct model *model, const struct render_options *options) {
    const struct scan_summary *summary = options->scan;
    struct findings sum = sum_findings(summary);
    struct json json = begin_json(out);
    json_line(&json, 1);
    put_totals(&json, &sum);
    put_json_notices(&json, summary->notices.items, summary->notices.count);
    put_processes(&json, summary);
    put_roots(&json, &sum);
    put_classes(&json, &sum, true);
    put_classes(&json, &sum, false);
    put_holders(&json, model, summary);
    begin_list(&json, "sites");
    for (size_t i = 0; model && i < summary->sites.count; i++) {
        begin_row(&json);
        put_json_frames(&json, model, summary->sites.items[i].site, SIZE_MAX);
        put_json_scanned_site(&json, model, &summary->sites.items[i], sum.knows_free_memory);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_finish(&json);
    findings_free(&sum);
}
