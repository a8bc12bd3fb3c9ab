// The tables of a scan that need no profile.
#include "report/base/text.h"
#include "report/render/text/scan_parts.h"

#include <stdlib.h>
#include <string.h>

enum { FIGURES_COLUMNS = 18, ERROR_COLUMNS = 9, LEAST_NAME_COLUMNS = 36, MOST_HOLDERS = 4 };

size_t scan_label_columns(const struct scan_table *table) {
    return table->page->columns - FIGURES_COLUMNS - (table->has_errors ? ERROR_COLUMNS : 0);
}

void put_scan_heading(const struct scan_table *table, const char *title) {
    page_gap(table->page);
    page_styled(table->page, STYLE_HEADING, "%9s%*s %6s  %s", "bytes",
                table->has_errors ? ERROR_COLUMNS : 0, "", "blocks", title);
}

void put_scan_row(const struct scan_table *table, const struct sums *sums, struct span label,
                  const char *remark) {
    const struct hs_tally *tally = &sums->views[VIEW_LIVE];
    struct interval interval = sums_interval(sums, VIEW_LIVE);
    struct phrase amount = table->has_errors
                               ? say_amount_cell(tally->bytes, interval, 9, ERROR_COLUMNS - 1)
                               : say("%9s", say_bytes(tally->bytes).text);
    struct phrase figures =
        say("%s %6s  ", amount.text,
            say_count(tally->count, interval.low == interval.high ? 3 : 2).text);
    PAGE_SPANS(table->page, {STYLE_PLAIN, figures.text}, label, {STYLE_PLAIN, "  "},
               {STYLE_PLAIN, remark});
}

void put_scan_detail(const struct scan_table *table, char *text) {
    size_t indent = DETAIL_INDENT;
    for (const char *rest = text; rest && *rest; indent = DETAIL_INDENT + 2) {
        const char *end = rest + strlen(rest), *limit = rest;
        size_t room = table->page->columns - indent;
        if (strlen(rest) > room)
            while ((limit = strstr(limit + 1, " -> ")) && (size_t)(limit - rest) <= room)
                end = limit;
        page_line(table->page, "%*s%.*s", (int)indent, "", (int)(end - rest), rest);
        rest = end + (*end == ' ');
    }
    free(text);
}

static void put_blocks(const struct scan_table *table, struct block_sum blocks, enum style style,
                       const char *name, const char *remark) {
    struct sums sums = {0};
    sums.views[VIEW_LIVE] =
        (struct hs_tally){.bytes = (double)blocks.bytes, .count = (double)blocks.count};
    char *fitted = text_fitted(name, scan_label_columns(table));
    put_scan_row(table, &sums, (struct span){style, fitted}, remark);
    free(fitted);
}

// A thread's name ends the row, so the root's name and the word "thread" make way for it.
static void put_root(const struct scan_table *table, const struct found_root *root) {
    size_t room = scan_label_columns(table), least = LEAST_NAME_COLUMNS;
    char *kind = describe_root_kind(root), *name = describe_root_name(root->name, room);
    struct found_root brief = *root;
    if (root->place && starts_with(root->place, "thread ") &&
        text_columns(name) + 2 + text_columns(kind) > room) {
        brief.place += strlen("thread ");
        least /= 2;
    }
    free(kind);
    free(name);
    kind = describe_root_kind(&brief);
    size_t taken = *kind ? text_columns(kind) + 2 : 0;
    name = describe_root_name(root->name, room > taken + least ? room - taken : least);
    put_blocks(table, root->retained, STYLE_NAME, name, kind);
    free(kind);
    free(name);
}

// The holder that retains most among those with this root and parent, or NONE.
static uint32_t largest_holder(const struct findings *findings, const struct found_root *root,
                               uint32_t parent) {
    const struct holder *holders = findings->holders.items;
    uint32_t largest = NONE;
    for (uint32_t i = 0; i < findings->holders.count; i++)
        if (holders[i].parent == parent && &findings->roots.items[holders[i].root] == root &&
            (largest == NONE || holders[i].retained_bytes > holders[largest].retained_bytes))
            largest = i;
    return largest;
}

// Follows the largest holder for as long as it retains a good part of the root's bytes.
static char *describe_holders(const struct findings *findings, const struct found_root *root) {
    char *text = NULL;
    uint32_t at = largest_holder(findings, root, NONE);
    for (size_t i = 0; at != NONE && i < MOST_HOLDERS; i++) {
        const struct holder *holder = &findings->holders.items[at];
        if (holder->retained_bytes < root->retained.bytes / 4) break;
        char *blocks = describe_blocks(holder->type, holder->size_bytes, holder->own.count);
        text_append(&text, "%s-> %s", text ? " " : "", blocks);
        free(blocks);
        at = largest_holder(findings, root, at);
    }
    return text;
}

// Of several processes, no one speaks for the sum.
static void put_holders(const struct scan_table *table, const struct scan_summary *summary,
                        const struct found_root *summed) {
    const struct findings *findings = &summary->processes.items[0].findings;
    for (size_t i = 0; summary->processes.count == 1 && i < findings->roots.count; i++) {
        const struct found_root *root = &findings->roots.items[i];
        if (root->name != summed->name || root->place != summed->place ||
            root->kind != summed->kind)
            continue;
        char *text = describe_holders(findings, root);
        if (text)
            page_line(table->page, "%*s%s", (int)(table->page->columns - scan_label_columns(table)),
                      "", text);
        free(text);
        return;
    }
}

void put_root_table(const struct scan_table *table, const struct scan_summary *summary,
                    const struct findings *sum, size_t rows, bool shows_holders) {
    size_t count = 0;
    while (count < sum->roots.count && sum->roots.items[count].retained.count) count++;
    if (count) put_scan_heading(table, "Reachable, by what holds it");
    if (count - 1 == rows) rows++;
    struct block_sum rest = {0};
    for (size_t i = 0; i < count; i++) {
        const struct found_root *root = &sum->roots.items[i];
        if (i >= rows) {
            add_block_sum(&rest, root->retained);
            continue;
        }
        put_root(table, root);
        if (shows_holders && root->retained.count > 1 &&
            root->retained.bytes >= sum->states[REACHABLE].bytes / 10)
            put_holders(table, summary, root);
    }
    if (rest.count) put_blocks(table, rest, STYLE_PLAIN, say("%zu more", count - rows).text, "");
}

static bool is_named(const struct block_class *class) {
    return class->type || class->size_bytes;
}

void put_class_table(const struct scan_table *table, const struct findings *sum, size_t rows,
                     bool is_of_lost) {
    static const char *const titles[2][2] = {
        {"All, by type or size (estimated)", "All, by type or size"},
        {"Lost, by type or size (estimated)", "Lost (no pointer leads to it), by type or size"}};
    ranking order = {0};
    struct block_sum rest = {0};
    for (uint32_t i = 0; i < sum->classes.count; i++) {
        const struct block_class *class = &sum->classes.items[i];
        struct block_sum blocks = is_of_lost ? class->lost : class->all;
        if (!is_named(class))
            add_block_sum(&rest, blocks);
        else if (blocks.count)
            PUSH(order, (struct ranked){i, (double)blocks.bytes, 0});
    }
    ranking_sort(&order);
    if (order.count) put_scan_heading(table, titles[is_of_lost][sum->has_every_block]);
    if (order.count - 1 == rows && !rest.count) rows++;
    for (size_t i = 0; i < order.count; i++) {
        const struct block_class *class = &sum->classes.items[order.items[i].index];
        struct block_sum blocks = is_of_lost ? class->lost : class->all;
        if (i >= rows) {
            add_block_sum(&rest, blocks);
            continue;
        }
        char *name = describe_class(class);
        put_blocks(table, blocks, class->type ? STYLE_NAME : STYLE_PLAIN, name, "");
        free(name);
    }
    if (order.count && rest.count) put_blocks(table, rest, STYLE_PLAIN, "others", "");
    free(order.items);
}

char *describe_classes(const struct findings *sum, bool wants_types, size_t columns) {
    char *text = NULL;
    for (size_t i = 0; i < sum->classes.count; i++) {
        const struct block_class *class = &sum->classes.items[i];
        if (!is_named(class) || (class->type != NULL) != wants_types) continue;
        char *whole = describe_class(class), *name = text_fitted(whole, columns / 2);
        free(whole);
        char *item = text_format("%s in %s", say_bytes((double)class->all.bytes).text, name);
        bool fits = !text || strlen(text) + strlen(", ") + strlen(item) <= columns;
        if (fits) text_append(&text, "%s%s", text ? ", " : "", item);
        free(item);
        free(name);
        if (!fits) break;
    }
    return text;
}
