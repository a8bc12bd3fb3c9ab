// JSON strings from arbitrary bytes.
#ifndef HEAPSIEVE_REPORT_RENDER_JSON_QUOTE_H
#define HEAPSIEVE_REPORT_RENDER_JSON_QUOTE_H

#include <stdio.h>

// Writes a quoted string, or null for NULL. A byte that is not UTF-8 becomes U+FFFD.
void put_json_string(FILE *out, const char *text);

// Writes an array of them, on one line.
void put_json_strings(FILE *out, const char *const *strings, size_t count);

#endif
