#include "report/top/table.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/render/text/parts.h"

#include <math.h>
#include <stdlib.h>

enum {
    WIDE_COLUMNS = 64,
    FIGURES_COLUMNS = 43,
    ONE_FIGURE_COLUMNS = 12,
    LINES_FOR_SUMMARY = 7,
    LINES_FOR_NOTICES = 16,
    MOST_NOTICES = 2
};

const char *const order_names[ORDER_COUNT] = {"live", "allocation", "growth"};

// Between the earliest reading and the latest.
struct change {
    double allocated;
    double allocated_variance;
    double grown;
    double grown_variance;
};

// Growth is the samples that came and stayed, less those that were there and went. Their variance
// is at most that of all that came or went, and at most that of all that were live at either end.
static void add_change(struct change *change, const struct watch *watch, size_t site) {
    const struct reading *earliest = earliest_reading(watch);
    struct site_reading now = latest_reading(watch)->sites.items[site], then = {0};
    if (site < earliest->sites.count) then = earliest->sites.items[site];
    enum measure measure = watch->model.measure;
    double before = tally_variance(&then.live, measure), after = tally_variance(&now.live, measure);
    double came =
        fmax(tally_variance(&now.total, measure) - tally_variance(&then.total, measure), 0);
    double went = fmax(came + before - after, 0);
    change->allocated +=
        fmax(tally_value(&now.total, measure) - tally_value(&then.total, measure), 0);
    change->allocated_variance += came;
    change->grown += tally_value(&now.live, measure) - tally_value(&then.live, measure);
    change->grown_variance += fmin(came + went, before + after);
}

static struct change change_of(const struct watch *watch, const struct hotspots *hotspots,
                               const struct hotspot *hotspot) {
    struct change change = {0};
    for (uint32_t i = hotspot->last_member; i != NONE; i = hotspots->members.items[i].previous)
        add_change(&change, watch, hotspots->members.items[i].site);
    return change;
}

static uint64_t window_ns(const struct watch *watch) {
    uint64_t start_ns = earliest_reading(watch)->ns, end_ns = latest_reading(watch)->ns;
    return end_ns > start_ns ? end_ns - start_ns : 1;
}

// A rate whose 95% interval holds zero begins with "~".
static struct phrase say_rate(const struct watch *watch, double amount, double variance,
                              const char *plus) {
    double seconds = (double)window_ns(watch) / 1e9;
    double rate = fabs(amount) / seconds, error = 1.96 * sqrt(variance) / seconds;
    struct phrase phrase = {"0"};
    if (rate >= 0.5)
        snprintf(phrase.text, sizeof phrase.text, "%s%s%.12s", error >= rate ? "~" : "",
                 amount < 0 ? "-" : plus,
                 say_quantity(
                     (struct quantity){watch->model.measure, rate, {rate - error, rate + error}})
                     .text);
    return phrase;
}

// A narrow page has only the column that it is sorted by.
static size_t figures_columns(const struct page *page) {
    return page->columns < WIDE_COLUMNS ? ONE_FIGURE_COLUMNS : FIGURES_COLUMNS;
}

// What is live comes twice: alone, and with its error.
static void put_cells(struct page *page, enum top_order order, const char *const cells[ORDER_COUNT],
                      const char *live_amount, const char *label) {
    if (page->columns < WIDE_COLUMNS)
        page_line(page, "%11s %s", cells[order], label);
    else
        page_line(page, "%s %10s %11s  %s", live_amount, cells[ORDER_ALLOCATION],
                  cells[ORDER_GROWTH], label);
}

static void put_row(struct page *page, const struct watch *watch, enum top_order order,
                    const struct sums *sums, struct change change, const char *label) {
    struct quantity quantity = quantity_of(&watch->model, sums, VIEW_LIVE);
    struct phrase live = say_quantity(quantity);
    struct phrase allocation = say_rate(watch, change.allocated, change.allocated_variance, "");
    struct phrase growth = say_rate(watch, change.grown, change.grown_variance, "+");
    put_cells(page, order, (const char *[]){live.text, allocation.text, growth.text},
              say_quantity_cell(quantity, 9, 8).text, label);
}

static void put_summary(struct page *page, const struct watch *watch, size_t lines) {
    const struct model *model = &watch->model;
    const struct process *process = model->processes.items;
    const struct hs_header *header = &process->header;
    double peak_bytes = model->sums.views[VIEW_PEAK].bytes;
    struct interval peak = sums_interval(&model->sums, VIEW_PEAK);
    char *end = describe_end(process);
    size_t others = model->processes.count - 1;
    page_line(page, "%s (pid %s%s, %s, %s)%s", process_name(model, process), say_pid(process).text,
              others ? say(" and %zu more", others).text : "", end,
              say_duration(process->running ? process->seen_ns : header->updated_ns).text,
              header->is_stopped ? "  SAMPLING IS OFF" : "");
    free(end);
    page_line(page, "%s %s %s  allocated %s  rates %s %s", others ? "sum of peaks" : "peak",
              say_estimate(peak_bytes, peak).text, say_error(peak_bytes, peak).text,
              say_bytes((double)model->allocated_bytes).text,
              is_only_bounded(peak_bytes, peak) ? "over" : "over the last",
              say_duration(window_ns(watch)).text);
    if (model->measure == MEASURE_COUNT) {
        struct quantity total = quantity_of(model, &model->sums, VIEW_TOTAL);
        page_line(page, "%s allocations %s", say_quantity(total).text,
                  say_quantity_error(total).text);
    }
    for (size_t i = 0; lines >= LINES_FOR_NOTICES && i < model->notices.count && i < MOST_NOTICES;
         i++)
        page_paragraph(page, "Note: ", model->notices.items[i]);
    if (model->notices.count > (lines >= LINES_FOR_NOTICES ? MOST_NOTICES : 0))
        page_line(page, "`heapsieve report` has notes on what these figures lack.");
}

static ranking rank_hotspots(const struct watch *watch, const struct hotspots *hotspots,
                             enum top_order order) {
    ranking ranks = {0};
    for (uint32_t i = 0; i < hotspots->list.count; i++) {
        const struct hotspot *hotspot = &hotspots->list.items[i];
        struct change change = change_of(watch, hotspots, hotspot);
        double keys[ORDER_COUNT] = {weight_of(&watch->model, &hotspot->sums, VIEW_LIVE),
                                    change.allocated, change.grown};
        if (keys[ORDER_LIVE] > 0 || change.allocated > 0 || change.grown != 0)
            PUSH(ranks, (struct ranked){i, keys[order], keys[ORDER_LIVE]});
    }
    ranking_sort(&ranks);
    return ranks;
}

static void put_hotspots(struct page *page, const struct watch *watch, enum top_order order,
                         size_t lines) {
    struct hotspots hotspots = hotspots_find(&watch->model, VIEW_TOTAL, NULL);
    ranking ranks = rank_hotspots(watch, &hotspots, order);
    for (size_t i = 0; i < ranks.count && (!i || page->lines < lines); i++) {
        const struct hotspot *hotspot = &hotspots.list.items[ranks.items[i].index];
        char *label = hotspot_label(&watch->model, hotspot, page->columns - figures_columns(page));
        put_row(page, watch, order, &hotspot->sums, change_of(watch, &hotspots, hotspot), label);
        free(label);
    }
    free(ranks.items);
    hotspots_free(&hotspots);
}

size_t put_top(struct page *page, const struct watch *watch, enum top_order order, size_t lines) {
    bool has_summary = lines >= LINES_FOR_SUMMARY;
    if (has_summary) put_summary(page, watch, lines);
    size_t heading = page->lines;
    char *title = text_format("sites by %s%s", order_names[order],
                              watch->model.measure == MEASURE_COUNT ? ", in blocks" : "");
    put_cells(page, order, (const char *[]){"live", "alloc/s", "growth/s"},
              say("%9s %8s", "live", "").text, title);
    free(title);
    struct change all = {0};
    for (size_t i = 0; i < watch->model.sites.count; i++) add_change(&all, watch, i);
    if (has_summary) put_row(page, watch, order, &watch->model.sums, all, "[all sites]");
    put_hotspots(page, watch, order, lines);
    return heading;
}
