// A pprof file while it is written: what a profile's and a difference's have in common.
#ifndef HEAPSIEVE_REPORT_RENDER_PPROF_DOCUMENT_H
#define HEAPSIEVE_REPORT_RENDER_PPROF_DOCUMENT_H

#include "report/base/index.h"
#include "report/render/pprof/protobuf.h"

struct pprof_document {
    message profile, item, part; // the whole, and scratch for the two levels inside it
    struct string_pool strings;
};

struct pprof_document pprof_begin(void);

// The id of the text, made printable. NULL is the empty string, whose id is zero.
uint32_t pprof_string(struct pprof_document *document, const char *text);

void pprof_value_type(struct pprof_document *document, unsigned field, const char *type,
                      const char *unit);

// Writes it, and frees it.
void pprof_finish(FILE *out, struct pprof_document *document);

#endif
