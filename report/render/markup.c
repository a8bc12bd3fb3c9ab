#include "report/render/markup.h"

#include "report/base/text.h"

#include <stdlib.h>
#include <string.h>

void put_markup_text(FILE *out, const char *text) {
    char *printable = text_printable(text);
    for (const char *rest = printable; *rest;) {
        uint32_t c;
        size_t bytes = utf8_decode(rest, &c);
        if (c == 0xfffe || c == 0xffff) // XML forbids them in any spelling
            fputs(REPLACEMENT_CHARACTER, out);
        else if (strchr("<>&\"'", *rest))
            fprintf(out, "&#%d;", *rest);
        else
            fwrite(rest, 1, bytes, out);
        rest += bytes;
    }
    free(printable);
}
