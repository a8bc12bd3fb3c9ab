// Has a thread that is stopped at a safe moment run the stub, and puts the thread back as it was.
#ifndef HEAPSIEVE_REPORT_ATTACH_CALL_H
#define HEAPSIEVE_REPORT_ATTACH_CALL_H

#include "report/attach/filters.h"
#include "report/attach/payload.h"
#include "report/attach/stub.h"

struct call {
    const struct survey *survey;
    const struct payload *payload; // empty if nothing is to be loaded
    const filter_words *filters;
    struct hs_attach_request *request;
};

// Returns why it failed; or NULL, with a reply in the request, which is HS_ATTACH_BUSY if another
// moment may do. A thread that is left running finishes by itself, once our thread has ended.
char *call_library(const struct call *call, struct traced_thread *thread);

// Maps a page of code in the process, at `address` unless that is zero. Returns its address, or
// minus an error number.
int64_t map_code(struct injection *injection, uint64_t address, const void *code, size_t count);

// Likewise for memory that the process can write.
int64_t map_data(struct injection *injection, uint64_t bytes);

#endif
