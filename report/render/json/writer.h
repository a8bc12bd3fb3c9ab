// Writes JSON to a stream, and keeps track of its commas. Each value takes a key: its name in an
// object, which must need no escapes, or NULL in an array and at the top.
// Tests link this beside Jansson, so no name here may be one of that library's.
#ifndef HEAPSIEVE_REPORT_RENDER_JSON_WRITER_H
#define HEAPSIEVE_REPORT_RENDER_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// All zero but for the first two to begin with.
struct json {
    FILE *out;
    bool is_embedded; // in HTML: it has no spaces, and no '<' that could end a script element
    bool needs_comma;
    bool needs_line;
    int indent;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

// Ends the outermost object, and its line.
void json_finish(struct json *json);

// The next value starts a line.
void json_line(struct json *json, int indent);

void json_put_null(struct json *json, const char *key);
void json_put_bool(struct json *json, const char *key, bool value);
void json_put_uint(struct json *json, const char *key, uint64_t value);
void json_put_int(struct json *json, const char *key, int64_t value);

// Null if the value is zero.
void json_put_nonzero(struct json *json, const char *key, uint64_t value);

// The nearest integer to a value that is not negative, up to INT64_MAX. Far faster than
// json_put_fixed.
void json_put_rounded(struct json *json, const char *key, double value);

// With so many decimals. Null if the value is not finite.
void json_put_fixed(struct json *json, const char *key, double value, int decimals);

// To the microsecond.
void json_put_seconds(struct json *json, const char *key, uint64_t ns);

// Exact if it is a count, or else with ten digits. Zero if it is not finite.
void json_put_number(struct json *json, const char *key, double value);

// Null for NULL. A byte that is not UTF-8 becomes U+FFFD.
void json_put_string(struct json *json, const char *key, const char *text);
void json_put_strings(struct json *json, const char *key, const char *const *texts, size_t count);

// Elements of an array, as another writer wrote them.
void json_put_elements(struct json *json, const char *written);

#endif
