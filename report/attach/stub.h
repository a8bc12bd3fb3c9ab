// The code that a thread of the process runs for us. It needs no tracer: it loads the library,
// calls it, waits a little for us to take the reply, unmaps itself and returns through a signal
// frame.
#ifndef HEAPSIEVE_REPORT_ATTACH_STUB_H
#define HEAPSIEVE_REPORT_ATTACH_STUB_H

#include "report/attach/survey.h"
#include "sampler/format/attach.h"

#include <time.h>

enum stub_outcome {
    STUB_RUNNING,
    STUB_CALLED,
    STUB_LOADER_BUSY,
    STUB_NOT_LOADED, // and it was given no payload
    STUB_NO_MEMFD,
    STUB_DLOPEN_FAILED,
};

// It lies just above the stub's stack, and the stub is entered with its address in rbx.
struct stub_data {
    struct glibc_entries entries;
    uint64_t area, area_bytes; // to unmap
    uint64_t system_call, frame;
    uint64_t request;
    uint64_t payload, payload_bytes;
    struct timespec patience;
    int64_t result; // of the system call that failed
    uint64_t outcome;
    char memfd_name[32]; // a slash, and the soname
    char entry_name[32];
    char path[32];     // ends in slashes, which the descriptor's number replaces
    char message[256]; // from dlerror
};

// From stub_waits on, all is done and the thread may be taken back.
extern const uint8_t stub_start[], stub_waits[], stub_end[];

#endif
