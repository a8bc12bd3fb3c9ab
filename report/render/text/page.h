// Lines of text for a terminal, counted so that a report can fit a screen.
#ifndef HEAPSIEVE_REPORT_RENDER_TEXT_PAGE_H
#define HEAPSIEVE_REPORT_RENDER_TEXT_PAGE_H

#include "report/base/memory.h"
#include "report/base/terminal.h"

struct page {
    FILE *out;
    size_t columns;
    size_t lines; // written so far
};

// Writes one line, made printable, and cut if it is too wide.
void page_line(struct page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

// A style shows only where colour is wanted, so none may carry meaning of its own.
enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_NAME, STYLE_FAINT, STYLE_WARNING, STYLE_ALARM };

// As page_line, in one style.
void page_styled(struct page *page, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

struct span {
    enum style style;
    const char *text;
};

// As page_line, in several.
void page_spans(struct page *page, const struct span *spans, size_t count);
#define PAGE_SPANS(page, ...)                              \
    page_spans((page), (const struct span[]){__VA_ARGS__}, \
               COUNT_OF(((const struct span[]){__VA_ARGS__})))

void page_gap(struct page *page);

// Writes a label, then text made printable and wrapped to line up after it.
void page_paragraph(struct page *page, const char *label, const char *text);

// A paragraph that begins "Note:".
void page_note(struct page *page, const char *text);

#endif
