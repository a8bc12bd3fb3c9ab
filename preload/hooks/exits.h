// The ways out of a process image that we can see: exit, _exit, quick_exit and exec.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_EXITS_H
#define HEAPSIEVE_PRELOAD_HOOKS_EXITS_H

// Finds the functions that our hooks forward to, so that a vfork child never has to.
void hs_exits_prepare(void);

// Registers the exit handlers. From a constructor, they run after all of the host's destructors.
void hs_exits_open(void);

#endif
