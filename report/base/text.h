// Strings. Whatever returns `char *` returns a new string, which the caller frees.
#ifndef HEAPSIEVE_REPORT_BASE_TEXT_H
#define HEAPSIEVE_REPORT_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

char *text_copy(const char *text);
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *text_vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

// Adds to the end of an allocated string, or of NULL.
void text_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

// What follows a path's last slash.
const char *file_name(const char *path);

// Decodes one character. Returns its length, or zero if the bytes are not UTF-8.
size_t utf8_decode(const char *text, uint32_t *character);

// C0 and C1 controls, and Unicode's line breaks and controls of direction.
bool is_control_character(uint32_t c);

// Valid UTF-8 on one line: control characters and stray bytes are spelled as \xNN.
char *text_printable(const char *text);

// One printable word that a shell reads back as `text`.
char *text_quoted(const char *text);

// The number of characters in valid UTF-8.
size_t text_columns(const char *text);

// Printable text of at most `columns` characters, which is at least 3. A cut ends in "...".
char *text_fitted(const char *text, size_t columns);

#endif
