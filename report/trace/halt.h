// Stops all threads of a process, each outside the allocators and the library. Those that are
// inside run on in turn, a moment at a time. If that leads nowhere, all run before the next try.
#ifndef HEAPSIEVE_REPORT_TRACE_HALT_H
#define HEAPSIEVE_REPORT_TRACE_HALT_H

#include "report/trace/inject.h"
#include "report/trace/inside.h"
#include "report/trace/memory.h"

struct halted_thread {
    struct traced_thread traced;
    enum place place;
    bool is_placed;
    char name[16];
};

// Begin with the first two filled in, and the rest zero.
struct halt {
    uint32_t pid;
    bool has_waiter;                      // one thread waits inside the library, and may stay there
    VECTOR(struct halted_thread) threads; // the main one first
    bool is_job_stopped;
    struct trampolines trampolines;
    uint64_t began_ns; // zero unless threads are held
    uint64_t longest_ns;
};

// Opens `live` as the image's source. Returns NULL, or why it failed, as trace_obstacle does.
// Release it whatever the result.
char *halt_process(struct halt *halt, struct live_memory *live, struct image *image);

// It may be repeated. The caller frees the threads' items.
void halt_release(struct halt *halt);

// An exec waits until the tracer has buried the threads that it killed, and a seize waits for the
// exec. So another thread of ours must call this now and then.
void halt_bury_threads(uint32_t pid);

#endif
