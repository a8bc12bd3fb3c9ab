// Keeps this command from being suspended while it holds another process stopped. Ctrl-Z is
// ignored, and a timer undoes a SIGSTOP. The calls do not nest.
#ifndef HEAPSIEVE_REPORT_TRACE_AWAKE_H
#define HEAPSIEVE_REPORT_TRACE_AWAKE_H

void awake_begin(void);
void awake_end(void);

#endif
