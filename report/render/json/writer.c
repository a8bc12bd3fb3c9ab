#include "report/render/json/writer.h"

#include "report/base/text.h"

#include <math.h>

static void put_text(struct json *json, const char *text) {
    while (*text) putc_unlocked(*text++, json->out);
}

static void begin_value(struct json *json, const char *key) {
    if (json->needs_comma) put_text(json, json->needs_line || json->is_embedded ? "," : ", ");
    if (json->needs_line) fprintf(json->out, "\n%*s", json->indent, "");
    json->needs_comma = true;
    json->needs_line = false;
    if (!key) return;
    putc_unlocked('"', json->out);
    put_text(json, key);
    put_text(json, json->is_embedded ? "\":" : "\": ");
}

static void put_bracket(struct json *json, char bracket, bool closes) {
    putc_unlocked(bracket, json->out);
    json->needs_comma = closes;
}

void json_begin_object(struct json *json, const char *key) {
    begin_value(json, key);
    put_bracket(json, '{', false);
}

void json_end_object(struct json *json) {
    put_bracket(json, '}', true);
}

void json_begin_array(struct json *json, const char *key) {
    begin_value(json, key);
    put_bracket(json, '[', false);
}

void json_end_array(struct json *json) {
    put_bracket(json, ']', true);
}

void json_finish(struct json *json) {
    put_text(json, "}\n");
}

void json_line(struct json *json, int indent) {
    json->needs_line = true;
    json->indent = indent;
}

void json_put_null(struct json *json, const char *key) {
    begin_value(json, key);
    put_text(json, "null");
}

void json_put_bool(struct json *json, const char *key, bool value) {
    begin_value(json, key);
    put_text(json, value ? "true" : "false");
}

// printf would take most of a large report's time.
static void put_digits(struct json *json, uint64_t value) {
    char digits[20], *end = digits;
    do *end++ = (char)('0' + value % 10);
    while (value /= 10);
    while (end > digits) putc_unlocked(*--end, json->out);
}

void json_put_uint(struct json *json, const char *key, uint64_t value) {
    begin_value(json, key);
    put_digits(json, value);
}

void json_put_int(struct json *json, const char *key, int64_t value) {
    begin_value(json, key);
    if (value < 0) putc_unlocked('-', json->out);
    put_digits(json, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_put_nonzero(struct json *json, const char *key, uint64_t value) {
    if (value)
        json_put_uint(json, key, value);
    else
        json_put_null(json, key);
}

void json_put_rounded(struct json *json, const char *key, double value) {
    json_put_uint(json, key, value < 0x1p63 ? (uint64_t)round(value) : INT64_MAX);
}

void json_put_fixed(struct json *json, const char *key, double value, int decimals) {
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->out, "%.*f", decimals, value);
    else
        put_text(json, "null");
}

void json_put_seconds(struct json *json, const char *key, uint64_t ns) {
    json_put_fixed(json, key, (double)ns / 1e9, 6);
}

void json_put_number(struct json *json, const char *key, double value) {
    begin_value(json, key);
    if (value >= 0 && value < 0x1p53 && value == floor(value))
        put_digits(json, (uint64_t)value);
    else
        fprintf(json->out, "%.10g", isfinite(value) ? value : 0);
}

void json_put_string(struct json *json, const char *key, const char *text) {
    if (!text) {
        json_put_null(json, key);
        return;
    }
    begin_value(json, key);
    putc_unlocked('"', json->out);
    while (*text) {
        uint32_t c;
        size_t bytes = utf8_decode(text, &c);
        if (!bytes)
            put_text(json, REPLACEMENT_CHARACTER);
        else if (c == '"' || c == '\\')
            fprintf(json->out, "\\%c", *text);
        else if (is_control_character(c) || (c == '<' && json->is_embedded))
            fprintf(json->out, "\\u%04x", (unsigned)c);
        else
            for (size_t i = 0; i < bytes; i++) putc_unlocked(text[i], json->out);
        text += bytes ? bytes : 1;
    }
    putc_unlocked('"', json->out);
}

void json_put_strings(struct json *json, const char *key, const char *const *texts, size_t count) {
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++) json_put_string(json, NULL, texts[i]);
    json_end_array(json);
}

void json_put_elements(struct json *json, const char *written) {
    begin_value(json, NULL);
    fputs(written, json->out);
}
