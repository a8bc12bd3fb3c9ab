// Keeps the memory of a halted process as it is, so that the process may run on. A small one is
// copied. A large one is cloned, and what the clone would not keep is copied.
#ifndef HEAPSIEVE_REPORT_TRACE_CAPTURE_H
#define HEAPSIEVE_REPORT_TRACE_CAPTURE_H

#include "report/trace/clone.h"
#include "report/trace/copy.h"
#include "report/trace/halt.h"
#include "report/trace/headroom.h"

#include <stdatomic.h>

enum origin { FROM_PROCESS, FROM_CLONE, FROM_COPY };

// All zero reads everything from the process, which must then stay halted.
struct capture {
    struct live_memory live;
    struct clone clone;
    copied_runs copies;
    enum origin *origins; // of each region
    atomic_bool has_lost_source;
};

// The regions must have their facts. Returns NULL, or why the process must stay halted, to follow
// "since".
const char *capture_take(struct capture *capture, struct halt *halt, struct headroom room);

// The memory that only the process has: at worst, a clone comes to need as much again.
uint64_t capture_private_bytes(const struct capture *capture);

// As in an image's source.
size_t capture_read(struct capture *capture, uint64_t address, void *bytes, size_t count);
struct address_range capture_next_data(struct capture *capture, struct address_range within);

// End the clone first.
void capture_free(struct capture *capture);

#endif
