#include "report/leaks/account.h"

#include "report/leaks/outside.h"

#include <math.h>

static double change_of(const struct leak_search *search, const struct account *account,
                        uint32_t part) {
    return part_live_bytes(search->model, &search->run, part, account->to_seconds) -
           part_live_bytes(search->model, &search->run, part, account->from_seconds);
}

static double resident_at(const struct run *run, double seconds) {
    const struct hs_point *before = NULL;
    for (size_t i = 0; i < run->process->points.count; i++) {
        const struct hs_point *point = &run->process->points.items[i];
        if (!point->resident_bytes) continue;
        if ((double)point->ns > seconds * 1e9) {
            if (!before) return (double)point->resident_bytes;
            double share = (seconds * 1e9 - (double)before->ns) / (double)(point->ns - before->ns);
            return (1 - share) * (double)before->resident_bytes +
                   share * (double)point->resident_bytes;
        }
        before = point;
    }
    return before ? (double)before->resident_bytes : NAN;
}

static void add_gainer(struct account *account, struct gainer gainer) {
    for (size_t i = 0; i < account->gainer_count; i++) {
        if (account->gainers[i].bytes >= gainer.bytes) continue;
        struct gainer lesser = account->gainers[i];
        account->gainers[i] = gainer;
        gainer = lesser;
    }
    if (account->gainer_count < MOST_GAINERS) account->gainers[account->gainer_count++] = gainer;
}

static bool has_allocated(const struct site_part *part) {
    return part->sums.views[VIEW_TOTAL].samples > 0;
}

static void find_gainers(struct account *account, const struct leak_search *search) {
    group_list groups = open_lines(search, has_allocated);
    for (size_t i = 0; i < groups.count; i++) {
        struct gainer line = {NONE, 0};
        double most = 0;
        for (size_t j = 0; j < groups.items[i].count; j++) {
            uint32_t part = groups.items[i].items[j];
            double bytes = change_of(search, account, part);
            line.bytes += bytes;
            if (bytes > most) most = bytes, line.site = search->model->parts.items[part].site;
        }
        if (line.bytes >= 1) add_gainer(account, line);
    }
    group_list_free(&groups);
}

struct account account_of(const struct leak_search *search, const struct resident *resident) {
    const struct run *run = &search->run;
    struct stretch half = second_half(run);
    const double *parts = resident->parts;
    struct account account = {.process = search->process,
                              .from_seconds = half.from_seconds,
                              .to_seconds = half.to_seconds,
                              .resident_bytes = NAN,
                              .allocator_bytes = NAN,
                              .outside_bytes = NAN};
    if (resident->source >= RESIDENT_AT_EXIT && !is_attached(run->process)) {
        account.allocator_bytes = parts[PART_FREE];
        account.outside_bytes = parts[PART_MAPPINGS] + parts[PART_STACKS] + parts[PART_REMAINDER];
    }
    if (resident_history(run).last >= FEWEST_STEPS)
        account.resident_bytes =
            resident_at(run, half.to_seconds) - resident_at(run, half.from_seconds);
    for (uint32_t i = search->first_part; i < search->end_part; i++) {
        double bytes = change_of(search, &account, i);
        account.heap_bytes += bytes;
        *(is_open(search, i)       ? &account.rest_bytes
          : search->is_reported[i] ? &account.suspect_bytes
                                   : &account.left_out_bytes) += bytes;
    }
    find_gainers(&account, search);
    return account;
}
