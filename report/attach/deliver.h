// Has one thread of a running process call the attach library, loading it first if need be.
#ifndef HEAPSIEVE_REPORT_ATTACH_DELIVER_H
#define HEAPSIEVE_REPORT_ATTACH_DELIVER_H

#include "sampler/format/attach.h"

struct delivery {
    const char *library_path; // here; the process need not be able to see it
    uint64_t paused_ns;       // set to the longest stop of any thread
};

// Fills in the request's filters and its reply, which is never HS_ATTACH_NO_REPLY or
// HS_ATTACH_BUSY, and returns NULL. The reply is the process's word: its path ends in NUL, and is
// not to be trusted further. Otherwise returns why the process was refused or left alone, as a
// sentence without its full stop, which the caller frees. To detach it loads nothing.
char *deliver(uint32_t pid, struct delivery *delivery, struct hs_attach_request *request);

#endif
