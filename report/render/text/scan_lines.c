// The tables of a scan that blame lines, as the report does.
#include "report/base/text.h"
#include "report/render/text/scan_parts.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STACKS = 3, MOST_ROOTS = 3, ROOT_COLUMNS = 24 };

void scan_lines_find(struct scan_lines *lines, const struct model *model,
                     const struct render_options *options, enum scan_measure measure) {
    *lines = (struct scan_lines){0};
    if (!model) return;
    lines->model = *model;
    lines->model.sums = (struct sums){0};
    struct site *sites = lines->model.sites.items = zeroed(model->sites.count, sizeof *sites);
    lines->scanned = (const struct scanned_site **)zeroed(model->sites.count, sizeof(void *));
    for (size_t i = 0; i < options->scan->sites.count; i++) {
        const struct scanned_site *site = &options->scan->sites.items[i];
        struct hs_tally tally = measure == MEASURE_LOST ? site->lost
                                : measure == MEASURE_REACHABLE
                                    ? site->states[REACHABLE]
                                    : (struct hs_tally){.bytes = site->pinned_bytes};
        lines->scanned[site->site] = site;
        sites[site->site] = model->sites.items[site->site];
        sites[site->site].sums = scanned_sums(model, site, &tally);
        sums_add(&lines->model.sums, &sites[site->site].sums);
    }
    lines->hotspots = hotspots_find(&lines->model, VIEW_LIVE, options->alloc_fns);
}

void scan_lines_free(struct scan_lines *lines) {
    hotspots_free(&lines->hotspots);
    free(lines->model.sites.items);
    free((void *)lines->scanned);
}

static const struct hotspot *line_at(const struct scan_lines *lines, size_t place) {
    return &lines->hotspots.list.items[lines->hotspots.order.items[place].index];
}

// Never empty.
static ranking rank_stacks(const struct scan_lines *lines, const struct hotspot *line) {
    const struct member *members = lines->hotspots.members.items;
    ranking order = {0};
    for (uint32_t i = line->last_member; i != NONE; i = members[i].previous)
        PUSH(order, (struct ranked){members[i].site, members[i].weight, 0});
    ranking_sort(&order);
    return order;
}

static void put_stacks(struct page *page, const struct scan_lines *lines,
                       const struct hotspot *line, size_t top) {
    ranking order = rank_stacks(lines, line);
    size_t most = top ? top : MOST_STACKS;
    for (size_t i = 0; i < order.count && i < most; i++) {
        if (order.count > 1)
            page_line(page, "%*s%s from", DETAIL_INDENT, "",
                      say_percent(order.items[i].weight, line->sums.views[VIEW_LIVE].bytes).text);
        put_whole_stack(page, &lines->model, order.items[i].index, DETAIL_INDENT + 2);
    }
    if (order.count > most)
        page_line(page, "%*sand %zu more stacks", DETAIL_INDENT, "", order.count - most);
    free(order.items);
}

// The roots of a line's sites, by name, with their bytes.
static ranking rank_roots(const struct scan_lines *lines, const ranking *stacks,
                          struct string_pool *names) {
    ranking order = {0};
    for (size_t i = 0; i < stacks->count; i++) {
        const struct scanned_site *site = lines->scanned[stacks->items[i].index];
        for (size_t j = 0; j < site->held_by.count; j++) {
            uint32_t number = string_number(names, site->held_by.items[j].root->name);
            if (number >= order.count) PUSH(order, (struct ranked){.index = number});
            order.items[number].weight += site->held_by.items[j].bytes;
        }
    }
    ranking_sort(&order);
    return order;
}

// NULL if the path says it all.
static char *describe_roots(const struct scan_lines *lines, const ranking *stacks, double bytes,
                            const struct found_root *path_root) {
    struct string_pool names = {0};
    ranking order = rank_roots(lines, stacks, &names);
    char *text = NULL;
    for (size_t i = 0; i < names.strings.count && i < order.count && i < MOST_ROOTS; i++) {
        const char *name = names.strings.items[order.items[i].index];
        double share = order.items[i].weight / bytes;
        if (i ? share < 0.05 : share > 0.95 && path_root && !strcmp(name, path_root->name)) break;
        char *fitted = describe_root_name(name, ROOT_COLUMNS);
        text_append(&text, "%s%s", i ? ", " : "held by ", fitted);
        if (share < 0.995) text_append(&text, " (%s)", say_percent(share, 1).text);
        free(fitted);
    }
    free(order.items);
    string_pool_free(&names);
    return text;
}

static void put_holding(const struct scan_table *table, const struct scan_lines *lines,
                        const struct hotspot *line) {
    ranking stacks = rank_stacks(lines, line);
    const struct scanned_site *site = stacks.count ? lines->scanned[stacks.items[0].index] : NULL;
    const struct found_root *root = site ? site->path_root : NULL;
    char *roots = describe_roots(lines, &stacks, line->sums.views[VIEW_LIVE].bytes, root);
    const char *prefix = roots ? "as in" : "held by";
    put_scan_detail(table, roots);
    if (root) {
        char *path = describe_path(root, site->path, site->path_count);
        put_scan_detail(table, text_format("%s %s", prefix, path));
        free(path);
    }
    free(stacks.items);
}

static void put_line(const struct scan_table *table, const struct scan_lines *lines,
                     const struct hotspot *line, const struct render_options *options) {
    char *label = hotspot_label(&lines->model, line, scan_label_columns(table));
    put_scan_row(table, &line->sums, (struct span){STYLE_NAME, label}, "");
    free(label);
    if (options->shows_stacks) put_stacks(table->page, lines, line, options->top);
}

// One row that would be left over is shown rather than counted.
static size_t rows_to_show(const struct scan_lines *lines, size_t rows) {
    size_t count = lines->hotspots.order.count;
    return count && count - 1 > rows ? rows : count;
}

static void put_rest(const struct scan_table *table, const struct scan_lines *lines, size_t first) {
    size_t count = lines->hotspots.order.count;
    if (count <= first) return;
    struct sums rest = {0};
    for (size_t i = first; i < count; i++) sums_add(&rest, &line_at(lines, i)->sums);
    put_scan_row(table, &rest, (struct span){STYLE_PLAIN, say("%zu more", count - first).text}, "");
}

void put_lost_lines(const struct scan_table *table, const struct scan_lines *lines, size_t rows,
                    const struct render_options *options) {
    if (lines->hotspots.order.count)
        put_scan_heading(table, "Lost (no pointer leads to it), by allocating line");
    rows = rows_to_show(lines, rows);
    for (size_t i = 0; i < rows; i++) {
        const struct hotspot *line = line_at(lines, i);
        put_line(table, lines, line, options);
        if (!options->shows_stacks)
            put_hotspot_callers(table->page, &lines->model, &lines->hotspots, line, VIEW_LIVE);
    }
    put_rest(table, lines, rows);
}

void put_reachable_lines(const struct scan_table *table, const struct scan_lines *lines,
                         size_t rows, const struct render_options *options) {
    if (lines->hotspots.order.count) put_scan_heading(table, "Reachable, by allocating line");
    rows = rows_to_show(lines, rows);
    for (size_t i = 0; i < rows; i++) {
        put_line(table, lines, line_at(lines, i), options);
        put_holding(table, lines, line_at(lines, i));
    }
    put_rest(table, lines, rows);
}

char *describe_pinning_lines(const struct scan_lines *lines, size_t most, size_t columns) {
    char *text = NULL;
    for (size_t i = 0; i < lines->hotspots.order.count && i < most; i++) {
        const struct hotspot *line = line_at(lines, i);
        double bytes = line->sums.views[VIEW_LIVE].bytes;
        if (i && bytes < lines->model.sums.views[VIEW_LIVE].bytes / 10) break;
        char *label = hotspot_label(&lines->model, line, columns);
        text_append(&text, "%sabout %s by %s", i ? ", " : "", say_bytes(bytes).text, label);
        free(label);
    }
    return text;
}
