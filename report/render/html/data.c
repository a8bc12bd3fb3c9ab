#include "report/render/html/data.h"

#include "report/base/text.h"

#include <math.h>
#include <stdlib.h>

void put_page_string(struct json *json, const char *key, const char *text) {
    char *printable = text_printable(text ? text : "");
    json_put_string(json, key, printable);
    free(printable);
}

void put_text_member(struct json *json, const char *name, char *text) {
    put_page_string(json, name, text);
    free(text);
}

void open_table(struct json *json, const char *name, size_t rows) {
    json_begin_object(json, name);
    json_put_uint(json, "length", rows);
}

static size_t run_length(const double *values, size_t from, size_t count) {
    if (from < 2) return 0;
    double last = values[from - 1], step = last - values[from - 2];
    if (step != 0 && (step != 1 || last != floor(last))) return 0;
    size_t end = from;
    while (end < count && values[end] == values[end - 1] + step) end++;
    return end - from;
}

void put_column(struct json *json, const char *name, const double *values, size_t count) {
    json_line(json, 0);
    json_begin_object(json, name);
    json_begin_array(json, "runs");
    for (size_t i = 0; i < count;) {
        size_t run = run_length(values, i, count);
        if (run > 1)
            json_put_int(json, NULL, -(int64_t)run);
        else
            json_put_number(json, NULL, fmax(values[i], -1));
        i += run > 1 ? run : 1;
    }
    json_end_array(json);
    json_end_object(json);
}
