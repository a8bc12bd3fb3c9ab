// The totals first, then what is lost, then what holds the rest.
#include "report/base/text.h"
#include "report/render/text/scan_parts.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SCREEN_LINES = 23, LABEL_COLUMNS = 11, LEAST_PINNED_BYTES = 64 << 10 };

struct sheet {
    const struct render_options *options;
    struct findings sum;
    struct scan_lines lines[SCAN_MEASURES];
    bool is_sampled;
};

// Of each table. Without any for the classes, those get a line or two among the totals.
struct row_counts {
    size_t lost, roots, reachable, classes, processes;
};

// The first of these that fits a screen is used, or else the last.
static const struct row_counts layouts[] = {
    {8, 6, 4, 5, 4}, {6, 5, 3, 4, 4}, {5, 4, 3, 3, 4}, {4, 3, 2, 3, 3}, {3, 3, 2, 2, 3},
    {5, 4, 3, 0, 3}, {4, 3, 2, 0, 3}, {3, 3, 2, 0, 3}, {3, 2, 1, 0, 2},
};

// Frees the text, which may be NULL.
static void put_labelled(struct page *page, const char *label, char *text) {
    if (text) page_paragraph(page, say("%-*s", LABEL_COLUMNS, label).text, text);
    free(text);
}

static void put_title(struct page *page, const struct sheet *sheet) {
    size_t count = sheet->options->scan->processes.count;
    const char *command = sheet->sum.command ? sheet->sum.command : "";
    if (count > 1)
        page_styled(page, STYLE_HEADING, "Scan of %zu processes", count);
    else
        page_styled(page, STYLE_HEADING, "Scan of pid %" PRIu32 ": %s", sheet->sum.pid, command);
    char *facts = describe_scan_facts(&sheet->sum);
    page_paragraph(page, "", facts);
    free(facts);
}

static void put_totals(struct page *page, const struct sheet *sheet, bool lists_classes) {
    struct scan_total totals[MOST_SCAN_TOTALS];
    size_t count = describe_scan_totals(&sheet->sum, totals), room = page->columns - LABEL_COLUMNS;
    for (size_t i = 0; i < count; i++) {
        put_labelled(page, totals[i].label,
                     text_format("%s %s", totals[i].figure.text, totals[i].remark));
        free(totals[i].remark);
    }
    size_t top = sheet->options->top;
    if (top || sheet->sum.pinned_bytes >= LEAST_PINNED_BYTES)
        put_labelled(
            page, "Pinned",
            describe_pinning_lines(&sheet->lines[MEASURE_PINNED], top ? top : 2, room - 20));
    if (!lists_classes) return;
    put_labelled(page, "Types", describe_classes(&sheet->sum, true, room));
    put_labelled(page, "Sizes", describe_classes(&sheet->sum, false, room));
}

static void put_processes(struct page *page, const struct scan_summary *summary, size_t rows) {
    size_t count = summary->processes.count;
    if (count < 2) return;
    page_gap(page);
    page_styled(page, STYLE_HEADING, "%9s %9s %8s  %s", "lost", "reachable", "pid", "Process");
    for (size_t i = 0; i < count && i < rows; i++) {
        const struct findings *findings = &summary->processes.items[i].findings;
        struct block_sum lost = findings_lost(findings);
        page_line(page, "%9s %9s %8" PRIu32 "  %s",
                  lost.count || is_scan_complete(findings) ? say_bytes((double)lost.bytes).text
                                                           : "unknown",
                  say_bytes((double)findings->states[REACHABLE].bytes).text, findings->pid,
                  findings->command ? findings->command : "");
    }
    if (count > rows) page_line(page, "%30s%zu more", "", count - rows);
}

static void put_sheet(struct page *page, const struct sheet *sheet, struct row_counts rows) {
    const struct render_options *options = sheet->options;
    const struct scan_summary *summary = options->scan;
    const struct scan_lines *lost = &sheet->lines[MEASURE_LOST];
    const struct scan_lines *reachable = &sheet->lines[MEASURE_REACHABLE];
    const struct hs_tally *sampled = &lost->model.sums.views[VIEW_LIVE];
    struct scan_table table = {page, sheet->is_sampled && lost->hotspots.order.count +
                                                              reachable->hotspots.order.count};
    put_title(page, sheet);
    put_totals(page, sheet, !rows.classes);
    for (size_t i = 0; i < summary->notices.count; i++) page_note(page, summary->notices.items[i]);
    put_processes(page, summary, rows.processes);
    put_lost_lines(&table, lost, rows.lost, options);
    // The lines may stand for only a small part of what is lost.
    if (sampled->bytes <= (double)findings_lost(&sheet->sum).bytes / 2)
        put_class_table(&table, &sheet->sum, rows.lost, true);
    put_root_table(&table, summary, &sheet->sum, rows.roots, !reachable->hotspots.order.count);
    put_reachable_lines(&table, reachable, rows.reachable, options);
    if (rows.classes) put_class_table(&table, &sheet->sum, rows.classes, false);
    page_gap(page);
    char *step = describe_next_step(&sheet->sum, sampled, sheet->is_sampled);
    if (step)
        page_paragraph(page, "", step);
    else
        page_styled(page, STYLE_FAINT, "More: -n N, --stacks, --format html, --help");
    free(step);
}

static bool fits_screen(const struct sheet *sheet, struct row_counts rows) {
    char *text = NULL;
    size_t bytes;
    struct page page = {allocated(open_memstream(&text, &bytes)), sheet->options->columns, 0};
    put_sheet(&page, sheet, rows);
    fclose(page.out);
    free(text);
    return page.lines <= SCREEN_LINES;
}

static struct row_counts choose_rows(const struct sheet *sheet) {
    size_t top = sheet->options->top, i = 0;
    if (top) return (struct row_counts){top, top, top, top, top};
    while (i + 1 < COUNT_OF(layouts) && !fits_screen(sheet, layouts[i])) i++;
    return layouts[i];
}

void render_scan_text(FILE *out, const struct model *model, const struct render_options *options) {
    struct sheet sheet = {.options = options,
                          .sum = sum_findings(options->scan),
                          .is_sampled = model && model->sums.max_interval_bytes > 0};
    for (enum scan_measure measure = 0; measure < SCAN_MEASURES; measure++) {
        scan_lines_find(&sheet.lines[measure], model, options, measure);
        sheet.is_sampled |= sheet.lines[measure].model.sums.max_interval_bytes > 0;
    }
    put_sheet(&(struct page){out, options->columns, 0}, &sheet, choose_rows(&sheet));
    for (enum scan_measure measure = 0; measure < SCAN_MEASURES; measure++)
        scan_lines_free(&sheet.lines[measure]);
    findings_free(&sheet.sum);
}
