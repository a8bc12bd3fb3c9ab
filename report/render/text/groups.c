// The flat and cumulative table, and the table of whole stacks.
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/text/tables.h"

#include <stdlib.h>
#include <string.h>

enum { STACK_INDENT = 8, STACKS = 5 };

static const char *const nouns[] = {[GROUP_FUNCTION] = "function",
                                    [GROUP_LINE] = "line",
                                    [GROUP_MODULE] = "module",
                                    [GROUP_THREAD] = "thread name"};

struct phrase say_cells(const struct model *model, const struct sums *sums, enum view view) {
    struct quantity quantity = quantity_of(model, sums, view);
    if (quantity.value <= 0 && !has_anything(sums, view)) return say("%15s%9s", ".", "");
    return say("%5s %s", say_percent(quantity.value, weight_of(model, &model->sums, view)).text,
               say_quantity_cell(quantity, 9, 8).text);
}

struct phrase say_cell_headings(const struct model *model, enum view view, const char *weight) {
    bool is_sampled = model->sums.max_interval_bytes > 0 && !is_mapped_view(view);
    return say("%5s %9s %-8s", "share", weight, is_sampled ? "error" : "");
}

struct phrase say_both_measures(const struct model *model, const struct sums *sums, enum view view,
                                int count_digits) {
    const struct hs_tally *tally = &sums->views[view];
    struct phrase cells = say_cells(model, sums, view);
    return model->measure == MEASURE_COUNT
               ? say("%s %8s", cells.text,
                     say_estimate(tally->bytes, sums_interval(sums, view)).text)
               : say("%s %6s", cells.text, say_count(tally->count, count_digits).text);
}

struct phrase say_both_headings(const struct model *model, enum view view) {
    struct phrase cells = say_cell_headings(model, view, measure_names[model->measure]);
    return model->measure == MEASURE_COUNT
               ? say("%s %8s", cells.text, "bytes")
               : say("%s %6s", cells.text, is_mapped_view(view) ? "ranges" : "blocks");
}

const char *view_title(const struct model *model, enum view view) {
    static const char *const titles[VIEW_COUNT] = {
        [VIEW_TOTAL] = "allocated in total",     [VIEW_LIVE] = "still live",
        [VIEW_PEAK] = "live at the peak",        [VIEW_TEMPORARY] = "temporary",
        [VIEW_MAPPED] = "mapped by the program", [VIEW_MAPPED_PEAK] = "own mappings at their peak",
    };
    bool is_sum = (view == VIEW_PEAK || view == VIEW_MAPPED_PEAK) && model->processes.count > 1;
    return is_sum ? "sum of the processes' own peaks" : titles[view];
}

const char *measure_remark(const struct model *model) {
    return model->measure == MEASURE_COUNT ? ", by count" : "";
}

static char *describe_group(const struct model *model, const struct group *group,
                            enum grouping grouping, size_t room) {
    if (grouping == GROUP_THREAD) return text_copy(group->name ? group->name : "[other names]");
    if (group->frame == NONE) return text_copy("[no stack]");
    if (grouping == GROUP_MODULE)
        return text_copy(group->name ? file_name(group->name) : "[generated code]");
    const struct frame *frame = &model->frames.items[group->frame];
    if (grouping == GROUP_LINE) return fitted_frame(model, frame, room);
    struct frame whole = *frame;
    whole.line = 0;
    return frame->is_python ? fitted_frame(model, &whole, room) : fitted_name(model, frame, room);
}

static void put_group(struct page *page, const struct model *model, const struct group *group,
                      const struct render_options *options) {
    enum grouping grouping = options->layout->grouping;
    struct phrase flat = say_cells(model, &group->flat, options->view), cumulative = {""};
    if (grouping != GROUP_THREAD) cumulative = say_cells(model, &group->cumulative, options->view);
    char *label = describe_group(model, group, grouping, page->columns - 2 * CELLS_COLUMNS - 1);
    PAGE_SPANS(page, {STYLE_PLAIN, flat.text}, {STYLE_PLAIN, cumulative.text}, {STYLE_PLAIN, " "},
               {STYLE_NAME, label});
    free(label);
}

static void put_rest(struct page *page, const struct model *model, const struct sums *rest,
                     enum view view, int gap, size_t count, const char *noun) {
    page_line(page, "%s%*s %zu more %s%s", say_cells(model, rest, view).text, gap, "", count, noun,
              count == 1 ? "" : "s");
}

void put_group_table(struct page *page, const struct wrappers *wrappers,
                     const struct render_options *options, size_t lines) {
    const struct model *model = wrappers->model;
    const struct text_layout *layout = options->layout;
    enum view view = options->view;
    bool is_flat = layout->grouping == GROUP_THREAD;
    struct groups groups =
        groups_find(wrappers, view, layout->grouping, layout->grouping == GROUP_MODULE);
    ranking order = rank_groups(model, &groups, view, layout->by_cumulative);
    size_t rows = options->top ? options->top : lines - 1;
    page_styled(page, STYLE_HEADING, "By %s, %s%s:", nouns[layout->grouping],
                view_title(model, view), measure_remark(model));
    page_styled(
        page, STYLE_HEADING, "%s%s",
        say_cell_headings(model, view, is_flat ? measure_names[model->measure] : "flat").text,
        is_flat ? "" : say_cell_headings(model, view, "cum").text);
    struct sums rest = {0};
    for (size_t i = 0; i < order.count; i++) {
        const struct group *group = &groups.list.items[order.items[i].index];
        if (i < rows)
            put_group(page, model, group, options);
        else
            sums_add(&rest, &group->flat);
    }
    if (order.count > rows)
        put_rest(page, model, &rest, view, is_flat ? 0 : CELLS_COLUMNS, order.count - rows,
                 nouns[layout->grouping]);
    free(order.items);
    groups_free(&groups);
}

// Every frame, innermost first, with the one to blame picked out.
static void put_stack(struct page *page, const struct wrappers *wrappers, const struct site *site,
                      enum view view) {
    const struct model *model = wrappers->model;
    struct walk blamed = blamed_position(wrappers, site->node);
    page_line(page, "%s", say_both_measures(model, &site->sums, view, 2).text);
    for (struct walk walk = walk_from(model, site->node); walk.frame != NONE;
         walk_out(model, &walk)) {
        char *label =
            fitted_frame(model, &model->frames.items[walk.frame], page->columns - STACK_INDENT);
        bool is_blamed = walk.node == blamed.node && walk.frame == blamed.frame;
        page_styled(page, is_blamed ? STYLE_NAME : STYLE_PLAIN, "%*s%s", STACK_INDENT,
                    is_blamed ? "> " : "", label);
        free(label);
    }
    const char *end = stack_end_label(site->stack_end, site->node != NONE);
    if (end) page_line(page, "%*s%s", STACK_INDENT, "", end);
}

void put_stack_table(struct page *page, const struct wrappers *wrappers,
                     const struct render_options *options, size_t lines) {
    (void)lines;
    const struct model *model = wrappers->model;
    enum view view = options->view;
    ranking order = rank_sites(model, view);
    size_t rows = options->top ? options->top : STACKS, count = 0;
    page_styled(page, STYLE_HEADING, "%s  %s, by stack", say_both_headings(model, view).text,
                view_title(model, view));
    struct sums rest = {0};
    for (size_t i = 0; i < order.count; i++) {
        const struct site *site = &model->sites.items[order.items[i].index];
        if (!has_anything(&site->sums, view)) continue;
        if (count++ < rows)
            put_stack(page, wrappers, site, view);
        else
            sums_add(&rest, &site->sums);
    }
    if (count > rows) put_rest(page, model, &rest, view, 0, count - rows, "stack");
    free(order.items);
}
