// The sections of `stats` that are distributions: sizes, lifetimes and the profiler's own time.
#include "report/analyse/cost.h"
#include "report/base/text.h"
#include "report/render/stats.h"
#include "report/render/text/chart.h"

#include <math.h>
#include <stdlib.h>

enum { BAR_COLUMNS = 20, SIZE_ROWS = 10, FIRST_COST_CLASS = 4 };

static struct phrase say_power(size_t exponent) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%d %s", 1 << exponent % 10, units[exponent / 10]);
    return phrase;
}

struct phrase say_sizes(size_t first_class, size_t last_class) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.12s to %.12s",
             first_class ? say_power(first_class - 1).text : "0", say_power(last_class).text);
    return phrase;
}

const char *say_lifetime(size_t lifetime_class) {
    static const char *const names[HS_LIFETIME_CLASSES] = {
        "under 0.1 ms", "0.1 to 1 ms", "1 to 10 ms",      "10 to 100 ms",    "0.1 to 1 s",
        "1 to 10 s",    "10 to 100 s", "100 s to 17 min", "17 min to 2.8 h", "over 2.8 h"};
    return names[lifetime_class];
}

static void put_row(struct page *page, const char *label, struct amount amount, double all_bytes,
                    const char *blocks) {
    char *bar = bar_of(amount.bytes / all_bytes, BAR_COLUMNS);
    page_line(page, "  %-18s %s %5s %s%*s %s", label, say_amount(amount).text,
              say_percent(amount.bytes, all_bytes).text, bar, BAR_COLUMNS - (int)text_columns(bar),
              "", blocks);
    free(bar);
}

// Neighbouring classes share a row if there are many.
void put_sizes(struct page *page, const struct model *model, const struct process *process) {
    struct histograms histograms = histograms_of_process(model, process);
    if (histograms.bytes < 1) return;
    size_t first = 0, last = HS_SIZE_CLASSES - 1;
    while (histograms.sizes[first].bytes == 0) first++;
    while (histograms.sizes[last].bytes == 0) last--;
    size_t step = (last - first) / SIZE_ROWS + 1;
    page_gap(page);
    page_styled(page, STYLE_HEADING, "%-20s %9s %35s %s", "Block sizes", "allocated", "", "blocks");
    for (size_t low = first; low <= last; low += step) {
        size_t high = low + step - 1 < last ? low + step - 1 : last;
        struct sums sums = {0};
        for (size_t i = low; i <= high; i++)
            sums_add(&sums, &(struct sums){.views[VIEW_TOTAL] = histograms.sizes[i]});
        const struct hs_tally *sum = &sums.views[VIEW_TOTAL];
        if (sum->bytes == 0) continue;
        put_row(page, say_sizes(low, high).text,
                amount_of(sum->bytes, sum->variance, process->sums.max_interval_bytes),
                histograms.bytes, say_count(sum->count, sum->variance > 0 ? 2 : 3).text);
    }
}

void put_lifetimes(struct page *page, const struct model *model, const struct process *process) {
    struct histograms histograms = histograms_of_process(model, process);
    if (histograms.bytes < 1) return;
    page_gap(page);
    page_styled(page, STYLE_HEADING, "%-20s %9s", "Lifetimes", "allocated");
    for (size_t i = 0; i < HS_LIFETIME_CLASSES; i++) {
        const struct hs_tally *sum = &histograms.lifetimes[i];
        if (sum->bytes > 0)
            put_row(page, say_lifetime(i),
                    amount_of(sum->bytes, sum->variance, process->sums.max_interval_bytes),
                    histograms.bytes, "");
    }
    put_row(page, "still live", whole_delta(process).after, histograms.bytes, "");
}

static struct phrase say_brief_time(double ns) {
    struct phrase phrase;
    if (ns >= 999500) return say_duration((uint64_t)fmin(ns, 0x1p63));
    snprintf(phrase.text, sizeof phrase.text, "%.3g %s", ns < 999.5 ? round(ns) : ns / 1000,
             ns < 999.5 ? "ns" : "us");
    return phrase;
}

static char *draw_timings(const struct hs_cost *cost) {
    double counts[HS_COST_CLASSES] = {0}, most = 1;
    for (size_t i = 0; i < HS_COST_CLASSES; i++) {
        double *count = &counts[i < FIRST_COST_CLASS ? FIRST_COST_CLASS : i];
        *count += (double)cost->timings[i];
        most = fmax(most, *count);
    }
    char *cells = NULL;
    for (size_t i = FIRST_COST_CLASS; i < HS_COST_CLASSES; i++)
        text_append(&cells, "%s", cell_of(counts[i] / most));
    return cells;
}

void put_own_cost(struct page *page, const struct model *model, const struct process *process) {
    (void)model;
    page_gap(page);
    page_styled(page, STYLE_HEADING, "%-14s %8s %-20s %7s  %s", "Profiler's cost", "time",
                "(95% interval)", "each", "16ns  1us  32us 1ms");
    for (size_t i = 0; i < HS_COST_PHASES; i++) {
        struct phase_cost cost = phase_cost_of(&process->header.costs[i]);
        if (cost.timed_passes == 0) {
            page_line(page, "  %-13s too rare to have been timed", phase_names[i]);
            continue;
        }
        char *cells = draw_timings(&process->header.costs[i]);
        char *range = text_format("(%s to %s)", say_brief_time(cost.interval.low).text,
                                  say_brief_time(cost.interval.high).text);
        page_line(page, "  %-13s %8s %-20s %7s  %s", phase_names[i],
                  say_brief_time(cost.total_ns).text, range, say_brief_time(cost.mean_ns).text,
                  cells);
        free(range);
        free(cells);
    }
    if (process->header.longest_wait_ns)
        page_line(page, "  %-13s %8s at the longest, for the profile's disk", "wait",
                  say_brief_time((double)process->header.longest_wait_ns).text);
    else
        page_line(page, "  %-13s none seen, for the profile's disk", "wait");
    if (process->header.own_bytes)
        page_line(page, "  %-13s %8s mapped, for %s samples", "memory",
                  say_bytes((double)process->header.own_bytes).text,
                  say_count((double)process->header.samples, 3).text);
}
