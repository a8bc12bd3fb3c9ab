// Reads a process's seccomp filters, and judges whether the library can be loaded under them.
#ifndef HEAPSIEVE_REPORT_ATTACH_FILTERS_H
#define HEAPSIEVE_REPORT_ATTACH_FILTERS_H

#include "report/base/memory.h"
#include "report/trace/thread.h"

typedef VECTOR(uint64_t) filter_words; // as in a request

// Why we could read no filter of that process, or NULL.
char *filters_obstacle(uint32_t pid);

// Adds those of a stopped thread that are new. Returns NULL, or why the process is refused. Calls
// are judged as if made from `pc`. The library judges its own calls.
char *filters_add(filter_words *filters, uint32_t pid, struct traced_thread *thread, uint64_t pc);

#endif
