// The data of the HTML page: one JSON object, whose large tables are an array for each column. It
// holds no '<', so nothing in it can end its script element. web/profile.js reads it.
#ifndef HEAPSIEVE_REPORT_RENDER_HTML_DATA_H
#define HEAPSIEVE_REPORT_RENDER_HTML_DATA_H

#include "report/render/formats.h"

#include <stdlib.h>

// Each writes some members of the object, with a comma before each.
renderer put_page_stacks, put_page_amounts, put_page_processes, put_page_leaks;

// Made printable. NULL is an empty string.
void put_page_string(FILE *out, const char *text);
void put_page_number(FILE *out, double number);

// Each writes `,"name":VALUE`. The text is allocated, and is freed.
void put_text_member(FILE *out, const char *name, char *text);
void put_number_member(FILE *out, const char *name, double number);

// Writes `,"name":{"length":N`. The columns follow, and then a brace.
void open_table(FILE *out, const char *name, size_t rows);

// Writes `,"name":[...]`. The statement writes the element `i`.
#define PUT_LIST(out, name, count, ...)        \
    do {                                       \
        fprintf(out, ",\"%s\":[", name);       \
        for (size_t i = 0; i < (count); i++) { \
            if (i) putc_unlocked(',', out);    \
            __VA_ARGS__;                       \
        }                                      \
        fputs("]\n", out);                     \
    } while (0)

// Writes `,"name":{"runs":[...]}`. No value is below -1, so a lower number, -n, can say that the
// next n values go on as the last two did: equal, or rising by one.
void put_column(FILE *out, const char *name, const double *values, size_t count);

// Likewise, for a value that is an expression in `i`.
#define PUT_COLUMN(out, name, count, value)                               \
    do {                                                                  \
        double *values = zeroed(count, sizeof *values);                   \
        for (size_t i = 0; i < (count); i++) values[i] = (double)(value); \
        put_column(out, name, values, count);                             \
        free(values);                                                     \
    } while (0)

// The columns of a tally, which is an expression in `i`.
#define PUT_TALLIES(out, rows, tally)                                   \
    do {                                                                \
        PUT_COLUMN(out, "bytes", rows, (tally).bytes);                  \
        PUT_COLUMN(out, "count", rows, (tally).count);                  \
        PUT_COLUMN(out, "variance", rows, (tally).variance);            \
        PUT_COLUMN(out, "countVariance", rows, (tally).count_variance); \
        PUT_COLUMN(out, "samples", rows, (tally).samples);              \
    } while (0)

// The page's word for NONE is -1.
static inline double page_index(uint32_t index) {
    return index == NONE ? -1 : (double)index;
}

#endif
