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
    double bytes = sums->views[view].bytes;
    if (bytes <= 0 && !has_anything(sums, view)) return say("%15s%9s", ".", "");
    return say("%5s %s", say_percent(bytes, model->sums.views[view].bytes).text,
               say_amount_cell(bytes, sums_interval(sums, view), 9, 8).text);
}

struct phrase say_cell_headings(const struct model *model, enum view view, const char *bytes) {
    bool is_sampled = model->sums.max_interval_bytes > 0 && !is_mapped_view(view);
    return say("%5s %9s %-8s", "share", bytes, is_sampled ? "error" : "");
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
    ranking order = rank_groups(&groups, view, layout->by_cumulative);
    size_t rows = options->top ? options->top : lines - 1;
    page_styled(page, STYLE_HEADING, "By %s, %s:", nouns[layout->grouping],
                view_title(model, view));
    page_styled(page, STYLE_HEADING, "%s%s",
                say_cell_headings(model, view, is_flat ? "bytes" : "flat").text,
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
    page_line(page, "%s %6s", say_cells(model, &site->sums, view).text,
              say_count(site->sums.views[view].count, 2).text);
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
    page_styled(page, STYLE_HEADING, "%s %6s  %s, by stack",
                say_cell_headings(model, view, "bytes").text,
                is_mapped_view(view) ? "ranges" : "blocks", view_title(model, view));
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
