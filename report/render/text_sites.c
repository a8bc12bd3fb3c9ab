#include "report/analyse/short_name.h"
#include "report/base/text.h"
#include "report/render/labels.h"
#include "report/render/text_parts.h"
#include "report/render/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIGURES_COLUMNS = 33, PATH_INDENT = 8, MIN_NAME_COLUMNS = 24 };

struct table {
    struct page *page;
    const struct model *model;
    enum view view;
    const struct module *unnamed;
};

static char *name_of(struct table *table, uint32_t index) {
    const struct frame *frame = &table->model->frames.items[index];
    if (frame->function) return short_name(frame->function);
    const struct module *module = &table->model->modules.items[frame->module];
    if (!table->unnamed && module->path && module->quality <= SYMBOLS_NAMES)
        table->unnamed = module;
    return frame_label(table->model, frame);
}

// A name that is too long loses its outer scopes first.
static char *fitted_name(const char *name, size_t columns) {
    for (const char *scope; strlen(name) > columns && (scope = strstr(name, "::"));)
        name = scope + strlen("::");
    return text_fitted(name, columns);
}

static char *describe_culprit(struct table *table, const struct culprit *culprit, size_t room) {
    if (culprit->frame == NONE) return text_copy(stack_end_label(culprit->stack_end, false));
    char *name = name_of(table, culprit->frame);
    char *place = frame_place(table->model, &table->model->frames.items[culprit->frame]);
    size_t taken = *place ? text_columns(place) + 2 : 0;
    char *text =
        fitted_name(name, room > taken + MIN_NAME_COLUMNS ? room - taken : MIN_NAME_COLUMNS);
    text_append(&text, "  %s", place);
    free(place);
    free(name);
    return text;
}

char *culprit_label(const struct model *model, const struct culprit *culprit, size_t columns) {
    return describe_culprit(&(struct table){.model = model}, culprit, columns);
}

static void put_row(struct table *table, const struct sums *sums, const char *label) {
    const struct hs_tally *tally = &sums->views[table->view];
    struct interval interval = sums_interval(sums, table->view);
    struct phrase error = say_error(tally->bytes, interval);
    page_line(table->page, "%5s %9s %s%*s %6s  %s",
              say_percent(tally->bytes, table->model->sums.views[table->view].bytes).text,
              say_estimate(tally->bytes, interval).text, error.text,
              8 - (int)text_columns(error.text), "",
              say_count(tally->count, *error.text ? 2 : 3).text, label);
}

static void put_path(struct table *table, const struct call_path *path, double bytes) {
    size_t room = table->page->columns - PATH_INDENT - strlen("99% from ");
    char *text = NULL;
    double covered = 0;
    for (size_t i = 0; i < path->count; i++) {
        char *name = name_of(table, path->frames[i]);
        bool fits = !text || strlen(text) + strlen(" < ") + strlen(name) <= room;
        if (fits) text_append(&text, "%s%s", text ? " < " : "", name);
        free(name);
        if (!fits) break;
        covered = path->bytes[i];
    }
    if (text && covered >= 0.995 * bytes)
        page_line(table->page, "%*sfrom %s", PATH_INDENT, "", text);
    else if (text)
        page_line(table->page, "%*s%s from %s", PATH_INDENT, "", say_percent(covered, bytes).text,
                  text);
    free(text);
}

static void put_rest(struct table *table, const struct culprits *culprits, size_t first) {
    struct sums rest = {0};
    for (size_t i = first; i < culprits->order.count; i++)
        sums_add(&rest, &culprits->list.items[culprits->order.items[i].index].sums);
    size_t count = culprits->order.count - first;
    char *label = text_format("%zu more site%s", count, count == 1 ? "" : "s");
    put_row(table, &rest, label);
    free(label);
}

static const char *heading(const struct model *model, enum view view) {
    static const char *const headings[VIEW_COUNT] = {
        [VIEW_TOTAL] = "allocated in total, by site",     [VIEW_LIVE] = "still live, by site",
        [VIEW_PEAK] = "live at the peak, by site",        [VIEW_TEMPORARY] = "temporary, by site",
        [VIEW_MAPPED] = "mapped by the program, by site",
    };
    bool is_sum = view == VIEW_PEAK && model->processes.count > 1;
    return is_sum ? "sum of the processes' own peaks, by site" : headings[view];
}

const struct module *put_site_table(struct page *page, const struct model *model,
                                    const struct culprits *culprits,
                                    const struct render_options *options, size_t rows) {
    enum view view = options->view;
    struct site_classes classes = site_classes_new(model);
    struct table table = {page, model, view, NULL};
    page_line(page, "%5s %9s %-8s %6s  %s", "share", "bytes",
              model->sums.max_interval_bytes > 0 && view != VIEW_MAPPED ? "error" : "",
              view == VIEW_MAPPED ? "ranges" : "blocks", heading(model, view));
    for (size_t i = 0; i < culprits->order.count && i < rows; i++) {
        const struct culprit *culprit = &culprits->list.items[culprits->order.items[i].index];
        char *label = describe_culprit(&table, culprit, page->columns - FIGURES_COLUMNS);
        put_row(&table, &culprit->sums, label);
        free(label);
        struct call_path path = culprit_path(model, culprits, culprit);
        put_path(&table, &path, culprit->sums.views[view].bytes);
        if (options->shows_spread) put_culprit_spread(page, &classes, culprits, culprit);
    }
    site_classes_free(&classes);
    if (culprits->order.count > rows) put_rest(&table, culprits, rows);
    return table.unnamed;
}
