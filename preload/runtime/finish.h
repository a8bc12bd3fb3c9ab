// The end of a profile. It is always current, so all that is left to do is to publish the open
// buffers, say how the process ended, and make sure that there is a file.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_FINISH_H
#define HEAPSIEVE_PRELOAD_RUNTIME_FINISH_H

#include "sampler/format/layout.h"

// Any thread may call this, also from a signal handler. It does nothing in a vfork child.
void hs_finish(enum hs_end end, int status);

// Takes back an HS_END_EXEC, since the exec has failed.
void hs_finish_undo_exec(void);

#endif
