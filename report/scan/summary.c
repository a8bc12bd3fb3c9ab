#include "report/scan/summary.h"

#include "report/analyse/pools.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/scan/encoding.h"
#include "sampler/format/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PROCESSES_NAMED = 3 };

static void add_notice(struct scan_summary *summary, const char *notice) {
    size_t known = summary->strings.strings.count;
    const char *own = intern(&summary->strings, notice);
    if (summary->strings.strings.count > known) PUSH(summary->notices, own);
}

void scan_summary_add(struct scan_summary *summary, struct findings *findings) {
    PUSH(summary->processes, (struct scanned_process){.findings = *findings, .process = NONE});
    *findings = (struct findings){0};
}

void scan_summary_add_failures(struct scan_summary *summary, size_t count) {
    char *notice =
        text_format("%zu of the processes could not be scanned, and %s in none of these figures.",
                    count, count == 1 ? "is" : "are");
    add_notice(summary, notice);
    summary->is_partial = true;
    free(notice);
}

static void move_blocks(struct block_sum *from, struct block_sum *to, double bytes, double count) {
    struct block_sum moved = {(uint64_t)fmin(round(bytes), (double)from->bytes),
                              (uint64_t)fmin(round(count), (double)from->count)};
    *from = (struct block_sum){from->bytes - moved.bytes, from->count - moved.count};
    *to = (struct block_sum){to->bytes + moved.bytes, to->count + moved.count};
}

// Where every block was counted, only the samples themselves are known to be of this site.
static void suppress_site(struct findings *findings, struct found_site *site) {
    double lost_bytes = site->states[LOST_DIRECTLY].bytes + site->states[LOST_INDIRECTLY].bytes;
    for (enum block_state state = LOST_DIRECTLY; state <= LOST_INDIRECTLY; state++) {
        struct hs_tally lost = site->states[state];
        bool is_counted = findings->has_every_block;
        move_blocks(&findings->states[state], &findings->states[SUPPRESSED],
                    is_counted ? (double)site->seen_lost_bytes * lost.bytes / fmax(lost_bytes, 1)
                               : lost.bytes,
                    is_counted ? lost.samples : lost.count);
        hs_tally_add(&site->states[SUPPRESSED], lost);
        site->states[state] = (struct hs_tally){0};
    }
    site->seen_lost_bytes = 0;
}

static void suppress_late(struct scan_summary *summary, struct findings *findings,
                          const struct process *process, const bool *is_suppressed) {
    for (size_t i = 0; i < findings->sites.count; i++) {
        struct found_site *found = &findings->sites.items[i];
        uint32_t site = site_in_model(process, found->site);
        if (site == NONE || !is_suppressed[site] ||
            found->states[LOST_DIRECTLY].count + found->states[LOST_INDIRECTLY].count == 0)
            continue;
        suppress_site(findings, found);
        add_notice(summary,
                   "This scan was saved without these suppressions. What suppressed blocks "
                   "point to still counts as lost, and the types and sizes include them. "
                   "Give --suppressions when the scan is taken.");
    }
}

static void add_unscanned(struct scan_summary *summary, const struct model *model) {
    char *names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (process->scan.count || process->header.end == HS_END_EXEC) continue;
        if (count++ < MOST_PROCESSES_NAMED)
            text_append(&names, "%s%s (pid %" PRIu32 "%s)", names ? ", " : "",
                        process_name(model, process), process_pid(process),
                        process->running || process->caught_running ? ", still running"
                        : is_detached(process)                      ? ", detached"
                        : has_exited(process)                       ? ""
                                                                    : ", killed");
    }
    if (count > MOST_PROCESSES_NAMED)
        text_append(&names, " and %zu more", count - MOST_PROCESSES_NAMED);
    if (count) {
        char *notice = text_format("Not scanned, and so in none of these figures: %s.", names);
        add_notice(summary, notice);
        free(notice);
    }
    if (model->lacks_profiles)
        add_notice(summary, "A profile could not be read, so these figures may lack a process.");
    summary->is_partial |= count || model->lacks_profiles;
    free(names);
}

static bool add_saved(struct scan_summary *summary, const struct model *model,
                      const struct suppressions *suppressions) {
    bool *is_suppressed = suppressed_sites(suppressions, model), is_sound = true;
    for (uint32_t i = 0; is_sound && i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (!process->scan.count) continue;
        struct scanned_process scanned = {.process = i};
        is_sound = findings_decode(&process->scan, &scanned.findings) ||
                   complain("%s is damaged: its scan is not valid", process->path);
        for (size_t j = 0; j < process->site_count; j++)
            PUSH(scanned.model_sites, process->sites[j]);
        if (is_sound) suppress_late(summary, &scanned.findings, process, is_suppressed);
        PUSH(summary->processes, scanned);
    }
    free(is_suppressed);
    add_unscanned(summary, model);
    return is_sound;
}

void add_root_bytes(root_references *list, const struct found_root *root, double bytes) {
    size_t i = 0;
    while (i < list->count && (list->items[i].root->kind != root->kind ||
                               strcmp(list->items[i].root->name, root->name) != 0))
        i++;
    if (i == list->count) PUSH(*list, (struct root_reference){root, 0});
    list->items[i].bytes += bytes;
    for (; i && list->items[i].bytes > list->items[i - 1].bytes; i--) {
        struct root_reference smaller = list->items[i - 1];
        list->items[i - 1] = list->items[i];
        list->items[i] = smaller;
    }
}

void scanned_site_add(struct scanned_site *site, const struct findings *findings,
                      const struct found_site *found) {
    if (found->path_root != NONE &&
        (!site->path_root || found->states[REACHABLE].bytes > site->states[REACHABLE].bytes)) {
        site->path_root = &findings->roots.items[found->path_root];
        site->path = found->path.items;
        site->path_count = found->path.count;
    }
    for (size_t i = 0; i < BLOCK_STATES; i++) hs_tally_add(&site->states[i], found->states[i]);
    hs_tally_add(&site->lost, found->states[LOST_DIRECTLY]);
    hs_tally_add(&site->lost, found->states[LOST_INDIRECTLY]);
    site->pinned_bytes += found->pinned_bytes;
    for (size_t i = 0; i < found->held_by.count; i++)
        add_root_bytes(&site->held_by, &findings->roots.items[found->held_by.items[i].root],
                       found->held_by.items[i].bytes);
}

static void add_sites(struct scan_summary *summary, struct index *numbers,
                      const struct model *model, const struct scanned_process *scanned) {
    const struct findings *findings = &scanned->findings;
    for (size_t i = 0; i < findings->sites.count; i++) {
        const struct found_site *found = &findings->sites.items[i];
        uint32_t site = site_in_model(&model->processes.items[scanned->process], found->site),
                 number;
        if (site == NONE) continue;
        if (INDEX_ADD(numbers, &number, site))
            PUSH(summary->sites,
                 (struct scanned_site){.site = site,
                                       .max_interval_bytes =
                                           model->sites.items[site].sums.max_interval_bytes});
        scanned_site_add(&summary->sites.items[number], findings, found);
    }
}

static int compare_processes(const void *left, const void *right) {
    const struct findings *a = &((const struct scanned_process *)left)->findings,
                          *b = &((const struct scanned_process *)right)->findings;
    uint64_t a_bytes = findings_lost(a).bytes, b_bytes = findings_lost(b).bytes;
    return a_bytes != b_bytes ? COMPARE(b_bytes, a_bytes)
                              : COMPARE(b->states[REACHABLE].bytes, a->states[REACHABLE].bytes);
}

static int compare_sites(const void *left, const void *right) {
    const struct scanned_site *a = left, *b = right;
    int order = COMPARE(b->lost.bytes, a->lost.bytes);
    if (!order) order = COMPARE(b->states[REACHABLE].bytes, a->states[REACHABLE].bytes);
    return order ? order : COMPARE(a->site, b->site);
}

static void add_blocks(struct block_sum *sum, struct block_sum more) {
    *sum = (struct block_sum){sum->bytes + more.bytes, sum->count + more.count};
}

bool scan_summary_finish(struct scan_summary *summary, const struct model *model,
                         const struct suppressions *suppressions) {
    if (model && !add_saved(summary, model, suppressions)) return false;
    if (!summary->processes.count)
        return complain("%s holds no scan, and its process is not running. Take one with "
                        "`heapsieve run --scan` or `heapsieve snapshot --scan`.",
                        model ? model->processes.items[0].path : "the target");
    SORT(summary->processes, compare_processes);
    struct index numbers = {0};
    for (size_t i = 0; i < summary->processes.count; i++) {
        const struct scanned_process *scanned = &summary->processes.items[i];
        const struct findings *findings = &scanned->findings;
        for (size_t j = 0; j < BLOCK_STATES; j++)
            add_blocks(&summary->states[j], findings->states[j]);
        add_blocks(&summary->lost, findings_lost(findings));
        for (size_t j = 0; j < findings->notices.count; j++)
            add_notice(summary, findings->notices.items[j]);
        if (model && scanned->process != NONE) add_sites(summary, &numbers, model, scanned);
    }
    index_free(&numbers);
    SORT(summary->sites, compare_sites);
    return true;
}

void scan_summary_pass_over_pools(struct scan_summary *summary, struct model *model,
                                  const struct string_pool *alloc_fns) {
    char *notice = mark_pools(model, 1, alloc_fns);
    if (notice) add_notice(summary, notice);
    free(notice);
}

void scan_summary_free(struct scan_summary *summary) {
    for (size_t i = 0; i < summary->processes.count; i++) {
        findings_free(&summary->processes.items[i].findings);
        free(summary->processes.items[i].model_sites.items);
    }
    for (size_t i = 0; i < summary->sites.count; i++) free(summary->sites.items[i].held_by.items);
    free(summary->processes.items);
    free(summary->sites.items);
    free((void *)summary->notices.items);
    string_pool_free(&summary->strings);
    *summary = (struct scan_summary){0};
}
