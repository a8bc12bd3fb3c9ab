#include "report/render/html/data.h"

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
        fprintf(out, "%.10g", isfinite(number) ? number : 0);
        return;
    }
    char digits[20], *end = digits;
    uint64_t rest = (uint64_t)number;
    do *end++ = (char)('0' + rest % 10);
    while (rest /= 10);
    while (end > digits) putc_unlocked(*--end, out);
}

static size_t run_length(const double *values, size_t from, size_t count) {
    if (from < 2) return 0;
    double last = values[from - 1], step = last - values[from - 2];
    if (step != 0 && (step != 1 || last != floor(last))) return 0;
    size_t end = from;
    while (end < count && values[end] == values[end - 1] + step) end++;
    return end - from;
}

void put_column(FILE *out, const char *name, const double *values, size_t count) {
    fprintf(out, ",\"%s\":{\"runs\":[", name);
    for (size_t i = 0; i < count;) {
        size_t run = run_length(values, i, count);
        if (i) putc_unlocked(',', out);
        if (run > 1) putc_unlocked('-', out);
        put_page_number(out, run > 1 ? (double)run : fmax(values[i], -1));
        i += run > 1 ? run : 1;
    }
    fputs("]}\n", out);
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
