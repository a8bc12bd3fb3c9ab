// The hooks and handlers that see a process end or fork: exit, _exit, quick_exit, daemon and _Fork.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_EXITS_H
#define HEAPSIEVE_PRELOAD_HOOKS_EXITS_H

// Registers the exit handlers. From a constructor, they run after all of the host's destructors.
void hs_exits_open(void);

// Removes all our exit and fork handlers, once nothing is profiled any more.
void hs_exits_close(void);

#endif
