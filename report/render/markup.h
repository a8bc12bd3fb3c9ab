// Text for HTML and XML, from arbitrary bytes.
#ifndef HEAPSIEVE_REPORT_RENDER_MARKUP_H
#define HEAPSIEVE_REPORT_RENDER_MARKUP_H

#include <stdio.h>

// Writes text_printable(text), fit for an element's content or a quoted attribute.
void put_markup_text(FILE *out, const char *text);

#endif
