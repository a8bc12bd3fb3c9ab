#include "report/base/text.h"

#include "report/base/memory.h"

#include <stdlib.h>
#include <string.h>

char *text_copy(const char *text) {
    return allocated(strdup(text));
}

char *text_vformat(const char *format, va_list arguments) {
    char *text;
    return allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void text_append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *tail = text_vformat(format, arguments);
    va_end(arguments);
    size_t kept = *text ? strlen(*text) : 0, added = strlen(tail) + 1;
    *text = allocated(realloc(*text, kept + added));
    memcpy(*text + kept, tail, added);
    free(tail);
}

bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix) {
    size_t bytes = strlen(text), suffix_bytes = strlen(suffix);
    return bytes >= suffix_bytes && strcmp(text + bytes - suffix_bytes, suffix) == 0;
}

const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t utf8_decode(const char *text, uint32_t *character) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint32_t value = *character = (unsigned char)text[0];
    if (value < 0x80) return 1;
    if (value < 0xc0 || value >= 0xf8) return 0;
    size_t bytes = value < 0xe0 ? 2 : value < 0xf0 ? 3 : 4;
    value &= 0x7fu >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if (!is_continuation(text[i])) return 0;
        value = value << 6 | ((unsigned char)text[i] & 0x3fu);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value < 0xe000;
    return value < least[bytes] || value > 0x10ffff || surrogate ? 0 : bytes;
}

bool is_control_character(uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text) {
    char *result = zeroed(strlen(text) + 1, 4), *end = result;
    while (*text) {
        uint32_t character;
        size_t bytes = utf8_decode(text, &character);
        if (bytes && !is_control_character(character)) {
            end = mempcpy(end, text, bytes);
            text += bytes;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        }
    }
    return allocated(realloc(result, (size_t)(end - result) + 1));
}

// In $'...', a shell reads \xNN back as the byte.
static char *quoted_with_escapes(const char *text) {
    char *escaped = zeroed(strlen(text) + 1, 2), *end = escaped;
    for (; *text; *end++ = *text++)
        if (*text == '\'' || *text == '\\') *end++ = '\\';
    char *printable = text_printable(escaped), *result = text_format("$'%s'", printable);
    free(printable);
    free(escaped);
    return result;
}

char *text_quoted(const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (*text && !text[strspn(text, plain)]) return text_copy(text);
    char *printable = text_printable(text);
    bool needs_escapes = strcmp(printable, text) != 0;
    free(printable);
    if (needs_escapes) return quoted_with_escapes(text);
    char *result = zeroed(strlen(text) + 1, 4), *end = result;
    *end++ = '\'';
    for (; *text; text++) end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    *end = '\'';
    return result;
}

size_t text_columns(const char *text) {
    size_t columns = 0;
    for (; *text; text++) columns += !is_continuation(*text);
    return columns;
}

char *text_fitted(const char *text, size_t columns) {
    char *result = text_printable(text), *end = result;
    if (text_columns(result) <= columns) return result;
    for (size_t kept = 0; kept + 3 < columns; kept++)
        for (end++; is_continuation(*end);) end++;
    memcpy(end, "...", sizeof "...");
    return result;
}
