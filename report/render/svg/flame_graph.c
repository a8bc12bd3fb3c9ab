#include "report/render/svg/flame_graph.h"

#include "report/base/text.h"
#include "report/model/short_name.h"
#include "report/render/markup.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 1200, MARGIN = 12, ROW = 18, PADDING = 4, MIN_LABEL_COLUMNS = 5 }; // in pixels
#define COLUMN 6.7 // at least the width of a character in an 11 pixel monospaced font
#define TITLE_COLUMN 9.1
#define MIN_BOX_WIDTH 0.5
#define MIN_LABEL_WIDTH (2 * PADDING + MIN_LABEL_COLUMNS * COLUMN)
enum { MOST_BARE_ROWS = 8 }; // below the last that has a label

struct box {
    uint32_t branch;
    uint32_t parent;
    double weight;
    double x;
    double width;
    size_t depth;
};

typedef VECTOR(struct box) box_list;

// A parent comes before its children, and they are in the order in which they are drawn.
static int by_place(const void *left, const void *right) {
    const struct box *a = left, *b = right;
    if (a->parent != b->parent) return COMPARE(a->parent + 1, b->parent + 1);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->branch, b->branch);
}

static box_list lay_out(const struct call_tree *tree) {
    box_list boxes = {0};
    double whole = tree->branches.items[CALL_TREE_ROOT].weight;
    for (uint32_t i = 0; whole > 0 && i < tree->branches.count; i++) {
        const struct call_branch *branch = &tree->branches.items[i];
        double width = branch->weight / whole * (WIDTH - 2 * MARGIN);
        if (width >= MIN_BOX_WIDTH)
            PUSH(boxes, (struct box){i, branch->parent, branch->weight, MARGIN, width, 0});
    }
    SORT(boxes, by_place);
    struct box *next_child = zeroed(tree->branches.count, sizeof *next_child);
    for (size_t i = 0; i < boxes.count; i++) {
        struct box *box = &boxes.items[i];
        if (box->parent != NONE) {
            box->x = next_child[box->parent].x;
            box->depth = next_child[box->parent].depth;
            next_child[box->parent].x += box->width;
        }
        next_child[box->branch] = (struct box){.x = box->x, .depth = box->depth + 1};
    }
    free(next_child);
    return boxes;
}

static size_t count_rows(const box_list *boxes, double least_width) {
    size_t rows = 0;
    for (size_t i = 0; i < boxes->count; i++)
        if (boxes->items[i].width >= least_width && boxes->items[i].depth >= rows)
            rows = boxes->items[i].depth + 1;
    return rows;
}

static void put_text(FILE *out, double x, size_t y, const char *attributes, const char *text,
                     size_t columns) {
    char *fitted = text_fitted(text, columns);
    fprintf(out, "<text x=\"%.1f\" y=\"%zu\"%s>", x, y + 13, attributes);
    put_markup_text(out, fitted);
    fputs("</text>", out);
    free(fitted);
}

// Breaks lines at spaces. Returns the top of the next line.
static size_t put_paragraph(FILE *out, size_t y, const char *attributes, const char *text) {
    size_t columns = (size_t)((WIDTH - 2 * MARGIN) / COLUMN);
    char *printable = text_printable(text);
    for (char *line = printable, *next; line; line = next, y += ROW) {
        next = strlen(line) > columns ? memrchr(line, ' ', columns) : NULL;
        if (next) *next++ = '\0';
        put_text(out, MARGIN, y, attributes, line, columns);
    }
    free(printable);
    return y;
}

static size_t put_legend(FILE *out, size_t y, const struct flame_graph *graph) {
    double x = MARGIN;
    for (size_t i = 0; i < graph->key_count; i++) {
        const struct flame_key *key = &graph->keys[i];
        fprintf(out, "<rect x=\"%.1f\" y=\"%zu\" width=\"10\" height=\"10\" fill=\"#%06x\"/>", x,
                y + 4, key->colour);
        put_text(out, x + 14, y, " fill=\"#57606a\"", key->meaning, SIZE_MAX);
        x += 30 + COLUMN * (double)text_columns(key->meaning);
    }
    return graph->key_count ? y + ROW : y;
}

// Returns the top of the graph.
static size_t put_heading(FILE *out, const struct flame_graph *graph) {
    put_text(out, MARGIN, MARGIN, " font-size=\"15\" font-weight=\"bold\"", graph->title,
             (size_t)((WIDTH - 2 * MARGIN) / TITLE_COLUMN));
    size_t y = put_paragraph(out, MARGIN + ROW + PADDING, "", graph->subtitle);
    for (size_t i = 0; i < graph->note_count; i++)
        y = put_paragraph(out, y, " fill=\"#9a3412\"", graph->notes[i]);
    return put_legend(out, y, graph) + PADDING;
}

// A C++ or Rust name that is too long loses its outer scopes before its end, and an address its
// module.
static const char *within(const char *name, size_t columns) {
    const char *address = strstr(name, "+0x");
    if (address && text_columns(name) > columns) return address + 1;
    for (const char *scope; text_columns(name) > columns && (scope = strstr(name, "::"));)
        name = scope + 2;
    return name;
}

static void put_label(FILE *out, const struct box *box, size_t y, const char *name,
                      const char *figure) {
    if (box->width < MIN_LABEL_WIDTH) return;
    size_t columns = (size_t)((box->width - 2 * PADDING) / COLUMN);
    char *shortened = strstr(name, "::") ? short_name(name) : text_copy(name);
    char *label = text_printable(shortened);
    put_text(out, box->x + PADDING, y, "", within(label, columns), columns);
    if (figure && text_columns(label) + 2 + text_columns(figure) <= columns)
        put_text(out, box->x + box->width - PADDING, y, " text-anchor=\"end\" fill-opacity=\".7\"",
                 figure, columns);
    free(label);
    free(shortened);
}

static void put_box(FILE *out, const struct flame_graph *graph, const struct box *box, size_t top) {
    const char *name = graph->tree->branches.items[box->branch].name;
    struct flame_look look = graph->look(box->branch, graph->context);
    size_t y = top + box->depth * ROW;
    fputs("\n<g><title>", out);
    put_markup_text(out, name);
    if (look.tooltip) {
        fputc('\n', out);
        put_markup_text(out, look.tooltip);
    }
    fprintf(out, "</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"#%06x\"/>",
            box->x, y, box->width > 2 ? box->width - 1 : box->width / 2, ROW - 1, look.colour);
    put_label(out, box, y, name, look.figure);
    fputs("</g>", out);
    free(look.figure);
    free(look.tooltip);
}

// Styles are attributes, since the sites that show images from their users strip style sheets.
void put_flame_graph(FILE *out, const struct flame_graph *graph) {
    char *heading = NULL;
    size_t heading_bytes;
    FILE *stream = allocated(open_memstream(&heading, &heading_bytes));
    size_t top = put_heading(stream, graph);
    fclose(stream);
    box_list boxes = lay_out(graph->tree);
    size_t rows = count_rows(&boxes, 0);
    size_t most_rows = count_rows(&boxes, MIN_LABEL_WIDTH) + MOST_BARE_ROWS;
    const char *remark = !rows              ? "There is nothing to draw."
                         : rows > most_rows ? "Deeper calls, all too narrow to name, are left out."
                                            : NULL;
    if (rows > most_rows) rows = most_rows;
    size_t height = top + (rows + (remark != NULL)) * ROW + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\" font-size=\"11\" fill=\"#1b1f24\" "
            "font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n%s",
            WIDTH, height, WIDTH, height, (char *)allocated(heading));
    for (size_t i = 0; i < boxes.count; i++)
        if (boxes.items[i].depth < rows) put_box(out, graph, &boxes.items[i], top);
    if (remark) put_text(out, MARGIN, top + rows * ROW, "", remark, SIZE_MAX);
    fputs("\n</svg>\n", out);
    free(boxes.items);
    free(heading);
}
