#include "report/scan/suspects.h"

static void add_stacks(const struct scanned_process *process, const struct suspect *suspect,
                       struct scanned_site *sum) {
    struct index sites = {0};
    uint32_t number;
    for (size_t i = 0; i < suspect->stacks.count; i++)
        INDEX_ADD(&sites, &number, suspect->stacks.items[i].site);
    uint32_t count = sites.count;
    for (size_t i = 0; i < process->findings.sites.count; i++) {
        const struct found_site *found = &process->findings.sites.items[i];
        if (found->site >= process->model_sites.count) continue;
        INDEX_ADD(&sites, &number, process->model_sites.items[found->site]);
        if (number < count) scanned_site_add(sum, &process->findings, found);
    }
    index_free(&sites);
}

const struct findings *scan_of_suspect(const struct scan_summary *summary,
                                       const struct suspect *suspect, struct scanned_site *sum) {
    if (!summary || (suspect->kind != SUSPECT_LINE && suspect->kind != SUSPECT_SCATTERED))
        return NULL;
    for (size_t i = 0; i < summary->processes.count; i++) {
        const struct scanned_process *process = &summary->processes.items[i];
        if (process->process != suspect->process) continue;
        sum->site = suspect->stacks.items[0].site;
        sum->max_interval_bytes = suspect->sums.max_interval_bytes;
        add_stacks(process, suspect, sum);
        return &process->findings;
    }
    return NULL;
}
