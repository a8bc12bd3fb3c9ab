#include "report/analyse/python_blame.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/model/python.h"
#include "report/render/advice.h"
#include "report/render/text/parts.h"
#include "report/render/text/tables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIGURES_COLUMNS = 33, PATH_INDENT = 8 };

#define LEAST_CALLEE_SHARE 0.2

struct table {
    struct page *page;
    const struct model *model;
    enum view view;
    const struct module *unnamed;
    bool has_python;
};

static const struct frame *shown_frame(struct table *table, uint32_t index) {
    const struct frame *frame = &table->model->frames.items[index];
    const struct module *module = &table->model->modules.items[frame->module];
    if (!frame->function && !table->unnamed && needs_names(module, table->has_python))
        table->unnamed = module;
    return frame;
}

static char *describe_hotspot(struct table *table, const struct hotspot *hotspot, size_t room) {
    if (hotspot->frame == NONE) return text_copy(stack_end_label(hotspot->stack_end, false));
    return fitted_frame(table->model, shown_frame(table, hotspot->frame), room);
}

char *hotspot_label(const struct model *model, const struct hotspot *hotspot, size_t columns) {
    return describe_hotspot(&(struct table){.model = model}, hotspot, columns);
}

static void put_row(struct table *table, const struct sums *sums, enum style style,
                    const char *label) {
    struct interval interval = sums_interval(sums, table->view);
    int digits = interval.low == interval.high ? 3 : 2;
    struct phrase figures =
        say("%s  ", say_both_measures(table->model, sums, table->view, digits).text);
    PAGE_SPANS(table->page, {STYLE_PLAIN, figures.text}, {style, label});
}

static void put_path(struct table *table, const struct call_path *path, double weight) {
    size_t room = table->page->columns - PATH_INDENT - strlen("99% from ");
    char *text = NULL;
    double covered = 0;
    for (size_t i = 0; i < path->count; i++) {
        char *name = fitted_name(table->model, shown_frame(table, path->frames[i]), room);
        bool fits = !text || strlen(text) + strlen(" < ") + strlen(name) <= room;
        if (fits) text_append(&text, "%s%s", text ? " < " : "", name);
        free(name);
        if (!fits) break;
        covered = path->weights[i];
    }
    if (text && covered >= 0.995 * weight)
        page_line(table->page, "%*sfrom %s", PATH_INDENT, "", text);
    else if (text)
        page_line(table->page, "%*s%s from %s", PATH_INDENT, "", say_percent(covered, weight).text,
                  text);
    free(text);
}

// What a Python line called, where the blame has passed over that.
static void put_callee(const struct table *table, const struct hotspots *hotspots,
                       const struct hotspot *hotspot) {
    struct string_pool names = {0};
    VECTOR(double) weights = {0};
    size_t most = 0;
    for (uint32_t i = hotspot->last_member; i != NONE; i = hotspots->members.items[i].previous) {
        const struct member *member = &hotspots->members.items[i];
        char *name = python_callee(table->model, table->model->sites.items[member->site].node,
                                   member->position);
        if (!name) continue;
        uint32_t number = string_number(&names, name);
        free(name);
        if (number >= weights.count) PUSH(weights, 0);
        weights.items[number] += member->weight;
        if (weights.items[number] > weights.items[most]) most = number;
    }
    double whole = weight_of(table->model, &hotspot->sums, table->view);
    if (weights.count && weights.items[most] >= LEAST_CALLEE_SHARE * whole) {
        bool is_all = weights.items[most] >= 0.995 * whole;
        char *name = text_fitted(names.strings.items[most],
                                 table->page->columns - PATH_INDENT - strlen("99% in "));
        page_line(table->page, "%*s%s%sin %s", PATH_INDENT, "",
                  is_all ? "" : say_percent(weights.items[most], whole).text, is_all ? "" : " ",
                  name);
        free(name);
    }
    free(weights.items);
    string_pool_free(&names);
}

void put_hotspot_callers(struct page *page, const struct model *model,
                         const struct hotspots *hotspots, const struct hotspot *hotspot,
                         enum view view) {
    struct call_path path = hotspot_path(model, hotspots, hotspot);
    put_path(&(struct table){page, model, view, NULL, false}, &path,
             weight_of(model, &hotspot->sums, view));
}

void put_whole_stack(struct page *page, const struct model *model, uint32_t site_index,
                     int indent) {
    const struct site *site = &model->sites.items[site_index];
    for (struct walk walk = walk_from(model, site->node); walk.frame != NONE;
         walk_out(model, &walk)) {
        char *name =
            fitted_frame(model, &model->frames.items[walk.frame], page->columns - (size_t)indent);
        page_line(page, "%*s%s", indent, "", name);
        free(name);
    }
    const char *end = stack_end_label(site->stack_end, site->node != NONE);
    if (end) page_line(page, "%*s%s", indent, "", end);
}

static void put_rest(struct table *table, const struct hotspots *hotspots, size_t first) {
    struct sums rest = {0};
    for (size_t i = first; i < hotspots->order.count; i++)
        sums_add(&rest, &hotspots->list.items[hotspots->order.items[i].index].sums);
    size_t count = hotspots->order.count - first;
    char *label = text_format("%zu more site%s", count, count == 1 ? "" : "s");
    put_row(table, &rest, STYLE_PLAIN, label);
    free(label);
}

// Names the site that had most to gain, if the true peak was at another moment and that matters.
static void put_rival(struct table *table, const struct hotspots *hotspots) {
    struct hotspot rival = hotspots_rival(table->model, hotspots);
    if (rival.sums.peak_bytes.above <= table->model->sums.views[VIEW_PEAK].bytes / 4) return;
    char *label = describe_hotspot(table, &rival, table->page->columns - FIGURES_COLUMNS);
    char *text = text_format("The heap was about as large at another moment. If that was the peak, "
                             "%s held up to %s of it. A smaller --interval tells which.",
                             label, say_bytes(sums_interval(&rival.sums, VIEW_PEAK).high).text);
    page_gap(table->page);
    page_paragraph(table->page, "", text);
    free(text);
    free(label);
}

const struct module *put_site_table(struct page *page, const struct model *model,
                                    const struct hotspots *hotspots,
                                    const struct render_options *options, size_t rows) {
    enum view view = options->view;
    struct site_classes classes = site_classes_new(model);
    struct table table = {page, model, view, NULL, has_python_frames(model)};
    struct phrase headings = say_both_headings(model, view);
    page_styled(page, STYLE_HEADING, "%s  %s, by site", headings.text, view_title(model, view));
    for (size_t i = 0; i < hotspots->order.count && i < rows; i++) {
        const struct hotspot *hotspot = &hotspots->list.items[hotspots->order.items[i].index];
        char *label = describe_hotspot(&table, hotspot, page->columns - strlen(headings.text) - 2);
        put_row(&table, &hotspot->sums, STYLE_NAME, label);
        free(label);
        put_callee(&table, hotspots, hotspot);
        struct call_path path = hotspot_path(model, hotspots, hotspot);
        put_path(&table, &path, weight_of(model, &hotspot->sums, view));
        if (options->shows_histograms) put_hotspot_histograms(page, &classes, hotspots, hotspot);
    }
    site_classes_free(&classes);
    if (hotspots->order.count > rows) put_rest(&table, hotspots, rows);
    if (view == VIEW_PEAK) put_rival(&table, hotspots);
    return table.unnamed;
}
