#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

json_t *parse_json(const char *text) {
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    ck_assert_msg(root, "bad JSON at line %d: %s", error.line, error.text);
    return root;
}

json_t *report_of(const char *target) {
    char *text = shell_ok("\"$HEAPSIEVE\" report --format json %s", target);
    json_t *report = parse_json(text);
    free(text);
    return report;
}

json_t *value_at(json_t *root, const char *path) {
    for (const char *step = path; root && *step;) {
        size_t bytes = strcspn(step, ".");
        root = json_is_array(root) ? json_array_get(root, strtoul(step, NULL, 10))
                                   : json_object_getn(root, step, bytes);
        step += bytes + (step[bytes] == '.');
    }
    if (!root) ck_abort_msg("the JSON has no %s", path);
    return root;
}

double number_at(json_t *root, const char *path) {
    json_t *value = value_at(root, path);
    if (!json_is_number(value)) ck_abort_msg("%s is not a number", path);
    return json_number_value(value);
}

const char *string_at(json_t *root, const char *path) {
    json_t *value = value_at(root, path);
    if (!json_is_string(value)) ck_abort_msg("%s is not a string", path);
    return json_string_value(value);
}

bool site_has(json_t *site, const char *function) {
    json_t *frames = value_at(site, "frames");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const char *name = json_string_value(value_at(json_array_get(frames, i), "function"));
        if (name && strstr(name, function)) return true;
    }
    return false;
}

double sum_under(json_t *report, const char *function, const char *field) {
    json_t *sites = value_at(report, "sites");
    double sum = 0;
    for (size_t i = 0; i < json_array_size(sites); i++) {
        json_t *site = json_array_get(sites, i);
        if (!function || site_has(site, function)) sum += number_at(site, field);
    }
    return sum;
}

static char *join_notices(json_t *report, const char *left_out) {
    json_t *notices = value_at(report, "notices");
    char *text;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const char *notice = json_string_value(json_array_get(notices, i));
        if (!left_out || !strstr(notice, left_out)) fprintf(stream, "%s\n", notice);
    }
    fclose(stream);
    return text;
}

char *all_notices_of(json_t *report) {
    return join_notices(report, NULL);
}

static bool has_waited_long(json_t *report) {
    json_t *processes = json_object_get(report, "processes");
    for (size_t i = 0; i < json_array_size(processes); i++)
        if (number_at(json_array_get(processes, i), "longest_wait_ns") >= 50e6) return true;
    return false;
}

char *notices_of(json_t *report) {
    return join_notices(report, has_waited_long(report) ? "for the profile's disk" : NULL);
}
