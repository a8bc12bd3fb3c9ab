// A copy-on-write clone of a stopped process, to be read while that runs on. It is a child with no
// exit signal, so wait() does not see it. It holds no descriptor, takes no signal and is the first
// choice of the OOM killer. Once we let it go, or die, it can only exit with status 0: a supervisor
// that has inherited it would take a death by a signal for a crash.
#ifndef HEAPSIEVE_REPORT_TRACE_CLONE_H
#define HEAPSIEVE_REPORT_TRACE_CLONE_H

#include "report/trace/inject.h"
#include "report/trace/memory.h"

// All zero is none.
struct clone {
    struct traced_thread thread;
    uint32_t pid_inside; // as its parent knows it
    struct address_space space;
};

// Returns NULL, or why it failed, to follow "since". End the clone whatever the result.
const char *clone_make(struct clone *clone, struct traced_thread *parent,
                       struct trampolines trampolines);

// Has it exit, and then stops one thread of the process for a moment, to reap it. The process must
// have been let go. Returns false if a zombie is left.
bool clone_end(struct clone *clone, uint32_t pid);

#endif
