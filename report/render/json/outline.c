// docs/stats.md lists the fields.
#include "report/render/json/parts.h"
#include "report/render/stats.h"

#include <stdlib.h>

static void put_outline(struct json *json, const struct outline *outline) {
    json_line(json, 2);
    json_begin_object(json, NULL);
    json_begin_object(json, "process");
    json_put_uint(json, "pid", outline->pid);
    json_put_uint(json, "parent_pid", outline->parent_pid);
    json_put_string(json, "name", outline->name);
    json_put_null(json, "profile");
    json_put_string(json, "ended", "running");
    json_put_seconds(json, "seconds", outline->age_ns);
    json_put_uint(json, "threads", outline->threads);
    json_end_object(json);
    json_line(json, 3);
    json_begin_object(json, "resident");
    json_put_string(json, "source", "now");
    json_put_fixed(json, "bytes", outline->resident_bytes, 0);
    json_put_fixed(json, "peak_bytes", outline->peak_resident_bytes, 0);
    json_put_null(json, "live_bytes");
    json_put_fixed(json, "allocator_bytes", outline->allocator_bytes, 0);
    json_put_fixed(json, "file_bytes", outline->file_bytes, 0);
    json_put_fixed(json, "stack_bytes", outline->stack_bytes, 0);
    json_put_fixed(json, "remainder_bytes", outline->remainder_bytes, 0);
    json_put_fixed(json, "swapped_bytes", outline->swapped_bytes, 0);
    json_end_object(json);
    json_end_object(json);
}

void render_outlines_json(FILE *out, const outline_list *outlines) {
    struct json json = begin_json(out);
    const char **notices = (const char **)zeroed(outlines->count, sizeof *notices);
    for (size_t i = 0; i < outlines->count; i++) notices[i] = outlines->items[i].notice;
    put_json_notices(&json, notices, outlines->count);
    free((void *)notices);
    json_line(&json, 1);
    json_begin_array(&json, "processes");
    for (size_t i = 0; i < outlines->count; i++) put_outline(&json, &outlines->items[i]);
    json_end_array(&json);
    json_finish(&json);
}
