#include "report/render/page.h"

#include "report/base/text.h"

#include <stdlib.h>
#include <string.h>

void page_line(struct page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    for (size_t bytes = strlen(text); bytes && text[bytes - 1] == ' ';) text[--bytes] = '\0';
    char *line = text_fitted(text, page->columns);
    fprintf(page->out, "%s\n", line);
    page->lines++;
    free(line);
    free(text);
}

void page_gap(struct page *page) {
    page_line(page, "%s", "");
}

// The bytes of as many whole words as fit, and of one word at least.
static size_t line_bytes(const char *text, size_t room) {
    size_t bytes = strcspn(text, " ");
    while (text[bytes]) {
        size_t longer = bytes + 1 + strcspn(text + bytes + 1, " ");
        if (longer > room) break;
        bytes = longer;
    }
    return bytes;
}

void page_paragraph(struct page *page, const char *label, const char *text) {
    char *printable = text_printable(text);
    size_t indent = strlen(label);
    for (const char *rest = printable; *rest; page->lines++, label = "") {
        size_t bytes = line_bytes(rest, page->columns - indent);
        fprintf(page->out, "%-*s%.*s\n", (int)indent, label, (int)bytes, rest);
        rest += bytes + (rest[bytes] == ' ');
    }
    free(printable);
}
