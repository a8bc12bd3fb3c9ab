// The report for people: the overview, what it lacks, the top sites and what to try next.
#include "report/base/text.h"
#include "report/render/advice.h"
#include "report/render/formats.h"
#include "report/render/text/parts.h"
#include "report/render/text/tables.h"

#include <stdlib.h>

enum {
    SCREEN_LINES = 23, // and one for the prompt
    LINES_AROUND_SITES = 5,
    MIN_SITES = 3,
    MIN_TABLE_LINES = 10,
    SUMMARY_SITES = 3,
    PROCESS_ROWS = 4,
};

static void put_notices(struct page *page, const struct model *model) {
    for (size_t i = 0; i < model->notices.count; i++) page_note(page, model->notices.items[i]);
}

static void put_hints(struct page *page, const struct model *model, enum view view,
                      const struct module *unnamed) {
    if (has_few_samples(model, view)) page_line(page, FEW_SAMPLES_ADVICE);
    char *advice = unnamed ? naming_advice(unnamed) : NULL;
    if (advice) page_line(page, "%s", advice);
    free(advice);
}

static void put_sites(struct page *page, const struct model *model,
                      const struct render_options *options, size_t rows) {
    struct hotspots hotspots = hotspots_find(model, options->view, options->alloc_fns);
    const struct module *unnamed = NULL;
    page_gap(page);
    if (hotspots.list.count)
        unnamed = put_site_table(page, model, &hotspots, options, rows);
    else if (recording_advice(model, options->view))
        page_line(page, "%s", recording_advice(model, options->view));
    else
        page_line(page, "No site has anything in the %s view.", view_names[options->view]);
    page_gap(page);
    put_hints(page, model, options->view, unnamed);
    hotspots_free(&hotspots);
}

static void put_table(struct page *page, const struct model *model,
                      const struct render_options *options, size_t taken_lines) {
    struct wrappers wrappers = wrappers_new(model, options->alloc_fns);
    page_gap(page);
    options->layout->table(page, &wrappers, options,
                           taken_lines + MIN_TABLE_LINES < SCREEN_LINES ? SCREEN_LINES - taken_lines
                                                                        : MIN_TABLE_LINES);
    page_gap(page);
    put_hints(page, model, options->view, NULL);
    wrappers_free(&wrappers);
}

void render_text(FILE *out, const struct model *model, const struct render_options *options) {
    struct page page = {out, options->columns, 0};
    put_overview(&page, model, "");
    put_notices(&page, model);
    if (model->processes.count > 1) {
        page_gap(&page);
        put_process_table(&page, model, options->view, options->top ? options->top : PROCESS_ROWS);
    }
    size_t taken = page.lines + LINES_AROUND_SITES + 1 + has_few_samples(model, options->view);
    size_t rows = taken + 2 * MIN_SITES < SCREEN_LINES ? (SCREEN_LINES - taken) / 2 : MIN_SITES;
    if (options->layout && options->layout->table && has_anything(&model->sums, options->view))
        put_table(&page, model, options, taken);
    else
        put_sites(&page, model, options, options->top ? options->top : rows);
    bool is_mixed = processes_that(model, true).count && processes_that(model, false).count;
    page_styled(&page, STYLE_FAINT, "More: --view live|total|temporary, %s, --help",
                is_mixed ? "--running, --since 10m, --top N" : "--top N, --tree, --list FUNCTION");
}

void render_summary(FILE *out, const struct model *model, const struct render_options *options) {
    struct page page = {out, options->columns, 0};
    put_overview(&page, model, "heapsieve: ");
    put_notices(&page, model);
    put_sites(&page, model, options, SUMMARY_SITES);
}
