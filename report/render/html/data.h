// The data of the HTML page: one JSON object, whose large tables are an array for each column. It
// holds no '<', so nothing in it can end its script element. web/profile.js reads it.
#ifndef HEAPSIEVE_REPORT_RENDER_HTML_DATA_H
#define HEAPSIEVE_REPORT_RENDER_HTML_DATA_H

#include "report/render/formats.h"
#include "report/render/json/writer.h"

#include <stdlib.h>

// Each writes some members of the object.
void put_page_stacks(struct json *json, const struct model *model,
                     const struct render_options *options);
void put_page_leaks(struct json *json, const struct model *model,
                    const struct render_options *options);
void put_page_amounts(struct json *json, const struct model *model);
void put_page_processes(struct json *json, const struct model *model);

// Made printable. NULL is an empty string.
void put_page_string(struct json *json, const char *key, const char *text);

// Likewise, and frees the text.
void put_text_member(struct json *json, const char *name, char *text);

// Opens an object that has the "length" of its columns. The caller adds those, and ends it.
void open_table(struct json *json, const char *name, size_t rows);

// Writes an array. The statement writes the element `i`.
#define PUT_LIST(json, name, count, ...)                  \
    do {                                                  \
        json_line(json, 0);                               \
        json_begin_array(json, name);                     \
        for (size_t i = 0; i < (count); i++) __VA_ARGS__; \
        json_end_array(json);                             \
    } while (0)

// Writes `"name":{"runs":[...]}`. No value is below -1, so a lower number, -n, can say that the
// next n values go on as the last two did: equal, or rising by one.
void put_column(struct json *json, const char *name, const double *values, size_t count);

// Likewise, for a value that is an expression in `i`.
#define PUT_COLUMN(json, name, count, value)                              \
    do {                                                                  \
        double *values = zeroed(count, sizeof *values);                   \
        for (size_t i = 0; i < (count); i++) values[i] = (double)(value); \
        put_column(json, name, values, count);                            \
        free(values);                                                     \
    } while (0)

// The columns of a peak's margins, which are zero in the rows of other views.
#define PUT_MARGINS(json, rows, is_peak, sums)                                       \
    do {                                                                             \
        PUT_COLUMN(json, "excess", rows, (is_peak) * (sums).peak_bytes.excess);      \
        PUT_COLUMN(json, "below", rows, (is_peak) * (sums).peak_bytes.below);        \
        PUT_COLUMN(json, "above", rows, (is_peak) * (sums).peak_bytes.above);        \
        PUT_COLUMN(json, "countExcess", rows, (is_peak) * (sums).peak_count.excess); \
        PUT_COLUMN(json, "countBelow", rows, (is_peak) * (sums).peak_count.below);   \
        PUT_COLUMN(json, "countAbove", rows, (is_peak) * (sums).peak_count.above);   \
    } while (0)

// The columns of a tally, which is an expression in `i`.
#define PUT_TALLIES(json, rows, tally)                                   \
    do {                                                                 \
        PUT_COLUMN(json, "bytes", rows, (tally).bytes);                  \
        PUT_COLUMN(json, "count", rows, (tally).count);                  \
        PUT_COLUMN(json, "variance", rows, (tally).variance);            \
        PUT_COLUMN(json, "countVariance", rows, (tally).count_variance); \
        PUT_COLUMN(json, "samples", rows, (tally).samples);              \
    } while (0)

// The page's word for NONE is -1.
static inline double page_index(uint32_t index) {
    return index == NONE ? -1 : (double)index;
}

#endif
