// Lines of text for a terminal, counted so that a report can fit a screen.
#ifndef HEAPSIEVE_REPORT_RENDER_PAGE_H
#define HEAPSIEVE_REPORT_RENDER_PAGE_H

#include <stdio.h>

enum { DEFAULT_COLUMNS = 80 };

struct page {
    FILE *out;
    size_t columns;
    size_t lines; // written so far
};

// Writes one line, made printable, and cut if it is too wide.
void page_line(struct page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

void page_gap(struct page *page);

// Writes a label, then text made printable and wrapped to line up after it.
void page_paragraph(struct page *page, const char *label, const char *text);

#endif
