// Puts a thread right after a longjmp or a fork, either of which may have cut the library short.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_RECOVERY_H
#define HEAPSIEVE_PRELOAD_RUNTIME_RECOVERY_H

#include "unwind/walk.h"

// For a hook that finds its thread inside the library: sees whether that is only because a signal
// handler or a pool's callback jumped out, and if so recovers and returns true.
bool hs_recover(const struct hs_caller *caller);

// For a thread that is known to have left the library for good.
void hs_recover_now(void);

// To be called first thing in a forked child.
void hs_recover_from_fork(void);

#endif
