#include "report/render/html_data.h"

#include "report/base/text.h"

#include <math.h>
#include <stdlib.h>

void put_page_string(FILE *out, const char *text) {
    char *printable = text_printable(text ? text : "");
    putc_unlocked('"', out);
    for (const char *c = printable; *c; c++) {
        if (*c == '"' || *c == '\\') putc_unlocked('\\', out);
        if (*c == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(*c, out);
    }
    putc_unlocked('"', out);
    free(printable);
}

// Most numbers are whole, and printf would take most of the time over them.
void put_page_number(FILE *out, double number) {
    if (!(number >= 0 && number < 0x1p53 && number == floor(number))) {
        fprintf(out, "%.13g", isfinite(number) ? number : 0);
        return;
    }
    char digits[20], *end = digits;
    uint64_t rest = (uint64_t)number;
    do *end++ = (char)('0' + rest % 10);
    while (rest /= 10);
    while (end > digits) putc_unlocked(*--end, out);
}

void put_text_member(FILE *out, const char *name, char *text) {
    fprintf(out, ",\"%s\":", name);
    put_page_string(out, text);
    free(text);
}

void put_number_member(FILE *out, const char *name, double number) {
    fprintf(out, ",\"%s\":", name);
    put_page_number(out, number);
}

void open_table(FILE *out, const char *name, size_t rows) {
    fprintf(out, ",\"%s\":{\"length\":%zu", name, rows);
}
