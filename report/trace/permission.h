// Says why a process cannot be traced. Each result is a sentence without its full stop, which the
// caller frees.
#ifndef HEAPSIEVE_REPORT_TRACE_PERMISSION_H
#define HEAPSIEVE_REPORT_TRACE_PERMISSION_H

#include <stdint.h>

// What can be told without touching the process, or NULL.
char *trace_obstacle(uint32_t pid);

// Why the kernel answered with this error number when asked for one of its threads.
char *trace_refusal(uint32_t pid, uint32_t tid, int error);

#endif
