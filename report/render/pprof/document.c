#include "report/render/pprof/document.h"

#include "report/base/text.h"
#include "report/render/pprof/fields.h"

#include <stdlib.h>

struct pprof_document pprof_begin(void) {
    struct pprof_document document = {0};
    pprof_string(&document, ""); // must be the first
    return document;
}

uint32_t pprof_string(struct pprof_document *document, const char *text) {
    char *printable = text_printable(text ? text : "");
    uint32_t id = string_number(&document->strings, printable);
    free(printable);
    return id;
}

void pprof_value_type(struct pprof_document *document, unsigned field, const char *type,
                      const char *unit) {
    proto_number(&document->item, VALUE_TYPE, pprof_string(document, type));
    proto_number(&document->item, VALUE_UNIT, pprof_string(document, unit));
    proto_nest(&document->profile, field, &document->item);
}

void pprof_finish(FILE *out, struct pprof_document *document) {
    for (size_t i = 0; i < document->strings.strings.count; i++)
        proto_string(&document->profile, PROFILE_STRING_TABLE, document->strings.strings.items[i]);
    proto_write_gzipped(out, &document->profile);
    free(document->profile.items);
    free(document->item.items);
    free(document->part.items);
    string_pool_free(&document->strings);
}
