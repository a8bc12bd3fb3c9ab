#include "report/render/diff.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/model/short_name.h"
#include "report/render/text/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ROWS = 10, RENAME_ROWS = 3 };

struct phrase say_change(enum measure measure, double value) {
    struct phrase phrase;
    const char *sign = value >= 0.5 ? "+" : value <= -0.5 ? "-" : "";
    snprintf(phrase.text, sizeof phrase.text, "%s%.40s", sign, say_in(measure, fabs(value)).text);
    return phrase;
}

double change_margin(const struct change *change) {
    struct interval interval = change_interval(change);
    return fmax(interval.high - change->value, change->value - interval.low);
}

char *describe_change(const struct comparison *comparison, const struct change *change) {
    enum measure measure = comparison->measure;
    double before = change->sides[BEFORE].value, margin = change_margin(change);
    char *text = text_format("%s to %s: %s", say_in(measure, before).text,
                             say_compared(comparison, change->sides[AFTER].value).text,
                             say_change(measure, change->value).text);
    if (before > 0) text_append(&text, " (%+.1f%%)", 100 * change->value / before);
    if (margin > 0)
        text_append(&text, " ±%s%s", say_in(measure, margin).text,
                    change->is_real ? "" : ", within the noise");
    return text;
}

static void put_heading(struct page *page, const struct comparison *comparison) {
    for (enum side side = 0; side < SIDES; side++) {
        const struct model *model = &comparison->models[side];
        char *command = command_label(model, first_process(model));
        char *fitted = text_fitted(command, page->columns / (model->processes.count > 1 ? 4 : 2));
        const struct runs *runs = &comparison->runs[side];
        if (model->processes.count > runs->count)
            text_append(&fitted, ", %zu processes", model->processes.count);
        if (runs->commands > 1) text_append(&fitted, ", sum of %zu commands", runs->commands);
        if (has_repeats(runs)) text_append(&fitted, ", mean of %zu runs", runs->count);
        page_line(page, "%-10s%s (samples in this view: %s)", side == BEFORE ? "before" : "after",
                  fitted, say_count(comparison->whole.sides[side].samples, 3).text);
        free(fitted);
        free(command);
    }
    char *whole = describe_change(comparison, &comparison->whole);
    page_line(page, "%-10s%s", view_names[comparison->view], whole);
    free(whole);
    for (size_t i = 0; i < comparison->notices.count; i++)
        page_note(page, comparison->notices.items[i]);
    page_gap(page);
}

static char *display_name(const struct branch *branch) {
    return branch->name[0] == '[' ? text_copy(branch->name) : short_name(branch->name);
}

static void put_renames(struct page *page, const struct comparison *comparison, size_t rows) {
    const rename_list *renames = &comparison->renames;
    for (size_t i = 0; i < renames->count && i < rows; i++) {
        char *old = short_name(renames->items[i].names[BEFORE]);
        char *new = short_name(renames->items[i].names[AFTER]);
        if (strcmp(old, new) == 0)
            page_styled(page, STYLE_FAINT, "Taken to have new parameters: %s", new);
        else
            page_styled(page, STYLE_FAINT, "Taken to be renamed: %s to %s", old, new);
        free(old);
        free(new);
    }
    if (renames->count > rows)
        page_styled(page, STYLE_FAINT, "%zu more were renamed. To list them: --top all",
                    renames->count - rows);
}

static void put_site(struct page *page, const struct comparison *comparison,
                     const struct branch *site) {
    const struct change *change = &site->change;
    enum measure measure = comparison->measure;
    double margin = change_margin(change);
    char *name = display_name(site), *callers = NULL;
    page_line(page, "%10s %s%-8s %9s %9s  %s  %s", say_change(measure, change->value).text,
              margin > 0 ? "±" : " ", margin > 0 ? say_in(measure, margin).text : "",
              say_in(measure, change->sides[BEFORE].value).text,
              say_in(measure, change->sides[AFTER].value).text, name,
              site->file ? file_name(site->file) : "");
    while ((site = leading_caller(comparison, site))) {
        char *caller = display_name(site);
        text_append(&callers, "%s%s", callers ? " < " : "", caller);
        free(caller);
    }
    if (callers) page_styled(page, STYLE_FAINT, "%12sfrom %s", "", callers);
    free(callers);
    free(name);
}

static void put_sites(struct page *page, const struct comparison *comparison, size_t rows) {
    size_t real = 0;
    while (real < comparison->sites.count && comparison->sites.items[real]->change.is_real) real++;
    if (!real) {
        page_line(page, "No site changed beyond the noise.");
        return;
    }
    page_styled(page, STYLE_HEADING, "%10s %-9s %9s %9s  %s", "change", "error", "before", "after",
                "site");
    for (size_t i = 0; i < real && i < rows; i++)
        put_site(page, comparison, comparison->sites.items[i]);
    page_gap(page);
    page_line(page, "%zu of %zu sites changed beyond the noise.%s", real, comparison->sites.count,
              real > rows ? " To list them: --top all" : "");
}

void render_diff_text(FILE *out, const struct model *model, const struct render_options *options) {
    (void)model;
    struct page page = {.out = out, .columns = options->columns};
    put_heading(&page, options->comparison);
    put_sites(&page, options->comparison, options->top ? options->top : DEFAULT_ROWS);
    put_renames(&page, options->comparison, options->top ? options->top : RENAME_ROWS);
}
