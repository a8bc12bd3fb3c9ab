// A scan as a page. Its sites are "parts" with two views, so the report's flame graph draws them.
#include "report/render/scan.h"
#include "report/base/text.h"
#include "report/render/html/data.h"
#include "report/render/html/page.h"
#include "report/render/scan_sums.h"
#include "report/render/scan_words.h"
#include "sampler/format/tally.h"

enum { ROOT_COLUMNS = 100 };

EMBED(web_scan, WEB("scan.html"));
EMBED(web_scan_keys, WEB("scan_keys.html"));
EMBED(web_scan_script, WEB("scan_views.js") FLAME_SCRIPTS WEB("holders.js") WEB("scan.js"));

struct scanned_part {
    uint32_t process;
    uint32_t site; // of the model
    const struct findings *findings;
    const struct found_site *found;
};

static struct hs_tally lost_of(const struct found_site *site) {
    struct hs_tally lost = site->states[LOST_DIRECTLY];
    hs_tally_add(&lost, site->states[LOST_INDIRECTLY]);
    return lost;
}

static void put_path(struct json *json, const struct scanned_part *part) {
    const struct found_site *site = part->found;
    put_text_member(json, NULL,
                    site->path_root == NONE
                        ? NULL
                        : describe_path(&part->findings->roots.items[site->path_root],
                                        site->path.items, site->path.count));
}

// Pairs of a root of its process and the bytes that it holds.
static void put_held_by(struct json *json, const struct found_site *site) {
    json_begin_array(json, NULL);
    for (size_t i = 0; i < site->held_by.count; i++) {
        json_put_uint(json, NULL, site->held_by.items[i].root);
        json_put_number(json, NULL, site->held_by.items[i].bytes);
    }
    json_end_array(json);
}

static void put_parts(struct json *json, const struct model *model,
                      const struct scan_summary *summary) {
    VECTOR(struct scanned_part) list = {0};
    for (uint32_t i = 0; i < summary->processes.count; i++) {
        const struct findings *findings = &summary->processes.items[i].findings;
        for (size_t j = 0; j < findings->sites.count; j++) {
            const struct found_site *found = &findings->sites.items[j];
            uint32_t site = model_site_of(&summary->processes.items[i], found->site);
            if (site != NONE) PUSH(list, (struct scanned_part){i, site, findings, found});
        }
    }
    double *intervals = zeroed(model->sites.count, sizeof *intervals);
    for (size_t i = 0; i < summary->sites.count; i++)
        intervals[summary->sites.items[i].site] = summary->sites.items[i].max_interval_bytes;
    const struct scanned_part *parts = list.items;
    open_table(json, "parts", list.count);
    PUT_COLUMN(json, "site", list.count, parts[i].site);
    PUT_COLUMN(json, "process", list.count, parts[i].process);
    PUT_COLUMN(json, "interval", list.count, intervals[parts[i].site]);
    PUT_COLUMN(json, "pinned", list.count, parts[i].found->pinned_bytes);
    PUT_LIST(json, "path", list.count, put_path(json, &parts[i]));
    PUT_LIST(json, "heldBy", list.count, put_held_by(json, parts[i].found));
    open_table(json, "lost", list.count);
    PUT_TALLIES(json, list.count, lost_of(parts[i].found));
    json_end_object(json);
    open_table(json, "reachable", list.count);
    PUT_TALLIES(json, list.count, parts[i].found->states[REACHABLE]);
    json_end_object(json);
    json_end_object(json);
    free(intervals);
    free(list.items);
}

static void put_total(struct json *json, const struct scan_total *total) {
    json_begin_object(json, NULL);
    put_page_string(json, "label", total->label);
    put_page_string(json, "figure", total->figure.text);
    put_text_member(json, "remark", total->remark);
    json_end_object(json);
}

// What the page says of one process, or of all.
static void put_overview(struct json *json, const struct findings *findings,
                         const struct hs_tally *lost, bool is_sampled) {
    struct scan_total totals[MOST_SCAN_TOTALS];
    size_t count = describe_scan_totals(findings, totals);
    PUT_LIST(json, "totals", count, put_total(json, &totals[i]));
    json_put_uint(json, "lostBytes", findings_lost(findings).bytes);
    json_put_uint(json, "lostCount", findings_lost(findings).count);
    json_put_bool(json, "hasProfile", findings->has_profile);
    put_text_member(json, "facts", describe_scan_facts(findings));
    put_text_member(json, "nextStep", describe_next_step(findings, lost, is_sampled));
    const struct block_class *classes = findings->classes.items;
    count = findings->classes.count;
    open_table(json, "classes", count);
    PUT_LIST(json, "name", count, put_text_member(json, NULL, describe_class(&classes[i])));
    PUT_COLUMN(json, "isType", count, classes[i].type != NULL);
    PUT_COLUMN(json, "bytes", count, classes[i].all.bytes);
    PUT_COLUMN(json, "count", count, classes[i].all.count);
    PUT_COLUMN(json, "lostBytes", count, classes[i].lost.bytes);
    json_end_object(json);
}

static void put_holders(struct json *json, const struct scanned_process *process) {
    const struct found_root *roots = process->findings.roots.items;
    size_t count = process->findings.roots.count;
    open_table(json, "roots", count);
    PUT_LIST(json, "name", count,
             put_text_member(json, NULL, describe_root_name(roots[i].name, ROOT_COLUMNS)));
    PUT_LIST(json, "kind", count, put_text_member(json, NULL, describe_root_kind(&roots[i])));
    PUT_COLUMN(json, "bytes", count, roots[i].retained.bytes);
    PUT_COLUMN(json, "count", count, roots[i].retained.count);
    json_end_object(json);
    const struct holder *holders = process->findings.holders.items;
    count = process->findings.holders.count;
    open_table(json, "holders", count);
    PUT_LIST(json, "name", count,
             put_text_member(
                 json, NULL,
                 describe_blocks(holders[i].type, holders[i].size_bytes, holders[i].own.count)));
    PUT_LIST(json, "type", count, put_page_string(json, NULL, holders[i].type));
    PUT_COLUMN(json, "parent", count, page_index(holders[i].parent));
    PUT_COLUMN(json, "root", count, holders[i].root);
    PUT_COLUMN(json, "site", count, page_index(model_site_of(process, holders[i].site)));
    PUT_COLUMN(json, "ownBytes", count, holders[i].own.bytes);
    PUT_COLUMN(json, "bytes", count, holders[i].retained_bytes);
    json_end_object(json);
}

static void put_process(struct json *json, const struct scanned_process *process,
                        double interval_bytes) {
    const struct findings *findings = &process->findings;
    struct hs_tally lost = {0};
    for (size_t i = 0; i < findings->sites.count; i++)
        hs_tally_add(&lost, lost_of(&findings->sites.items[i]));
    json_begin_object(json, NULL);
    json_put_uint(json, "pid", findings->pid);
    put_page_string(json, "command", findings->command);
    json_put_number(json, "interval", findings->has_profile ? interval_bytes : 0);
    json_put_bool(json, "isWhole", true);
    json_put_uint(json, "reachableBytes", findings->states[REACHABLE].bytes);
    put_overview(json, findings, &lost, interval_bytes > 0);
    put_holders(json, process);
    json_end_object(json);
}

static void put_data(struct json *json, const struct model *model,
                     const struct render_options *options) {
    const struct scan_summary *summary = options->scan;
    double interval_bytes = model->sums.max_interval_bytes;
    struct hs_tally lost = {0};
    for (size_t i = 0; i < summary->sites.count; i++)
        hs_tally_add(&lost, summary->sites.items[i].lost);
    json_put_string(json, "view", lost.samples > 0 ? "lost" : "reachable");
    PUT_LIST(json, "notices", summary->notices.count,
             put_page_string(json, NULL, summary->notices.items[i]));
    PUT_LIST(json, "processes", summary->processes.count,
             put_process(json, &summary->processes.items[i], interval_bytes));
    struct findings sum = sum_findings(summary);
    json_begin_object(json, "all");
    put_overview(json, &sum, &lost, interval_bytes > 0);
    json_end_object(json);
    findings_free(&sum);
    put_page_stacks(json, model, options);
    put_parts(json, model, summary);
}

void render_scan_html(FILE *out, const struct model *model, const struct render_options *options) {
    static const struct model no_profile;
    size_t count = options->scan->processes.count;
    const char *command = options->scan->processes.items[0].findings.command;
    char *title = count > 1 ? text_format("Scan of %zu processes", count)
                            : text_format("Scan of %s", command ? command : "a process");
    struct web_page page = {title, web_scan, web_scan_keys, web_scan_script, put_data};
    put_web_page(out, &page, model ? model : &no_profile, options);
    free(title);
}
