// Takes the image of a running process, at a moment when no thread is inside an allocator or the
// library. The process goes on as if nothing had happened, even if we are killed.
#ifndef HEAPSIEVE_REPORT_TRACE_FREEZE_H
#define HEAPSIEVE_REPORT_TRACE_FREEZE_H

#include "report/image/image.h"

struct freeze_request {
    uint32_t pid;
    bool is_exiting; // one thread waits in the library for this scan, so nobody minds a long pause
    void (*while_stopped)(void *data); // called at the image's moment, and must be quick; or NULL
    void *data;
};

// Complains and returns false on failure. Free the image whatever the result; it must not move
// until then. Only one process is frozen at a time. `while_stopped` runs on another thread, while
// the caller waits.
bool freeze_process(const struct freeze_request *request, struct image *image);

#endif
