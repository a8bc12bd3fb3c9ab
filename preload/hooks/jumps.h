// The hooks on longjmp and its kin. A signal handler may use one to leave a hook half done. They
// remember that, so that the thread's next allocation can put it right, and they pass the call on.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_JUMPS_H
#define HEAPSIEVE_PRELOAD_HOOKS_JUMPS_H

// Finds the functions that the hooks forward to, so that a signal handler never has to.
void hs_jumps_prepare(void);

#endif
