#include "report/leaks/account.h"

#include "report/leaks/outside.h"

#include <math.h>

static double change_of(const struct leak_search *search, const struct account *account,
                        uint32_t part) {
    return part_live_bytes(search->model, &search->run, part, account->to_seconds) -
           part_live_bytes(search->model, &search->run, part, account->from_seconds);
}

static double interpolate(const struct series *series, double seconds) {
    size_t i = 1;
    while (i < series->last && series->seconds[i] < seconds) i++;
    double share =
        (seconds - series->seconds[i - 1]) / (series->seconds[i] - series->seconds[i - 1]);
    return series->bytes[i - 1] + fmin(share, 1) * (series->bytes[i] - series->bytes[i - 1]);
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

// A program that has exited is taken up to its last checkpoint, which leaves out most cleaning up.
struct account account_of(const struct leak_search *search, const struct resident *resident) {
    const struct run *run = &search->run;
    double step = (double)run->checkpoint_ns / 1e9, steps = ceil(run->end_seconds / step) - 1;
    double end = run->has_exited ? steps * step : run->end_seconds;
    if (run->clock_count > 1 && run->idle_seconds > 0)
        steps = fmin(steps, clock_wall_seconds(&run->clocks[1], INFINITY) / step);
    const double *parts = resident->parts;
    struct account account = {.process = search->process,
                              .from_seconds = floor(steps / 2) * step,
                              .to_seconds = end,
                              .resident_bytes = NAN,
                              .allocator_bytes = NAN,
                              .outside_bytes = NAN};
    if (resident->source >= RESIDENT_AT_EXIT) {
        account.allocator_bytes = parts[PART_FREE];
        account.outside_bytes = parts[PART_MAPPINGS] + parts[PART_STACKS] + parts[PART_REMAINDER];
    }
    struct series sizes = resident_history(run);
    if (sizes.last >= FEWEST_STEPS)
        account.resident_bytes =
            interpolate(&sizes, end) - interpolate(&sizes, account.from_seconds);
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
