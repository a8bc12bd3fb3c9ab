// Keeps this command from being suspended while it holds another process stopped. Ctrl-Z is
// ignored, and a timer undoes a SIGSTOP. The calls do not nest.
#ifndef HEAPSIEVE_REPORT_TRACE_AWAKE_H
#define HEAPSIEVE_REPORT_TRACE_AWAKE_H

#include <signal.h>

void awake_begin(void);
void awake_end(void);

// Makes signals such as Ctrl-C's wait until the tracer is done. Returns the old mask.
sigset_t block_signals(void);

// Has this thread run as soon as it wakes, since the process waits whenever we do. Without
// privilege, a short slice is the most that can be had.
void hurry(void);

#endif
