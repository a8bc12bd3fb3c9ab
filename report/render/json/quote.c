#include "report/render/json/quote.h"

#include "report/base/text.h"

void put_json_string(FILE *out, const char *text) {
    if (!text) {
        fputs("null", out);
        return;
    }
    putc_unlocked('"', out);
    while (*text) {
        uint32_t c;
        size_t bytes = utf8_decode(text, &c);
        if (!bytes)
            fputs(REPLACEMENT_CHARACTER, out);
        else if (c == '"' || c == '\\')
            fprintf(out, "\\%c", *text);
        else if (is_control_character(c))
            fprintf(out, "\\u%04x", (unsigned)c);
        else
            for (size_t i = 0; i < bytes; i++) putc_unlocked(text[i], out);
        text += bytes ? bytes : 1;
    }
    putc_unlocked('"', out);
}

void put_json_strings(FILE *out, const char *const *strings, size_t count) {
    fputc('[', out);
    for (size_t i = 0; i < count; i++) {
        if (i) fputs(", ", out);
        put_json_string(out, strings[i]);
    }
    fputc(']', out);
}
