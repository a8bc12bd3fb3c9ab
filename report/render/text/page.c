#include "report/render/text/page.h"

#include "report/base/text.h"

#include <stdlib.h>
#include <string.h>

static void put_styled(FILE *out, enum style style, const char *text, size_t bytes) {
    static const char *const codes[] = {[STYLE_HEADING] = "1",
                                        [STYLE_NAME] = "36",
                                        [STYLE_FAINT] = "2",
                                        [STYLE_WARNING] = "33",
                                        [STYLE_ALARM] = "1;31"};
    if (bytes && style != STYLE_PLAIN && wants_colour(out))
        fprintf(out, "\033[%sm%.*s\033[m", codes[style], (int)bytes, text);
    else
        fwrite(text, 1, bytes, out);
}

void page_spans(struct page *page, const struct span *spans, size_t count) {
    char *text = text_copy("");
    size_t *ends = zeroed(count, sizeof *ends);
    for (size_t i = 0; i < count; i++) {
        char *printable = text_printable(spans[i].text);
        text_append(&text, "%s", printable);
        ends[i] = strlen(text);
        free(printable);
    }
    for (size_t bytes = strlen(text); bytes && text[bytes - 1] == ' ';) text[--bytes] = '\0';
    char *line = text_fitted(text, page->columns);
    for (size_t i = 0, start = 0, bytes = strlen(line); i < count; i++) {
        size_t end = ends[i] < bytes ? ends[i] : bytes;
        put_styled(page->out, spans[i].style, line + start, end - start);
        start = end;
    }
    fputc('\n', page->out);
    page->lines++;
    free(line);
    free(ends);
    free(text);
}

__attribute__((format(printf, 3, 0))) static void
put_formatted(struct page *page, enum style style, const char *format, va_list arguments) {
    char *text = text_vformat(format, arguments);
    page_spans(page, &(struct span){style, text}, 1);
    free(text);
}

void page_line(struct page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_formatted(page, STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

void page_styled(struct page *page, enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_formatted(page, style, format, arguments);
    va_end(arguments);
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

static void put_paragraph(struct page *page, enum style style, const char *label,
                          const char *text) {
    char *printable = text_printable(text);
    size_t indent = strlen(label);
    for (const char *rest = printable; *rest; page->lines++, label = "") {
        size_t bytes = line_bytes(rest, page->columns - indent);
        put_styled(page->out, style, label, strlen(label));
        fprintf(page->out, "%*s%.*s\n", (int)(indent - strlen(label)), "", (int)bytes, rest);
        rest += bytes + (rest[bytes] == ' ');
    }
    free(printable);
}

void page_paragraph(struct page *page, const char *label, const char *text) {
    put_paragraph(page, STYLE_PLAIN, label, text);
}

void page_note(struct page *page, const char *text) {
    put_paragraph(page, STYLE_WARNING, "Note: ", text);
}
