// The ways out of a process image that we can see: exit, _exit, quick_exit and exec. The profile is
// always current, so all that is left to do is to publish the open buffers and say how it ended.
#ifndef HEAPSIEVE_PRELOAD_ENDING_H
#define HEAPSIEVE_PRELOAD_ENDING_H

// Finds the functions that our hooks forward to, so that a vfork child never has to.
void hs_ending_prepare(void);

// Registers the exit handlers. From a constructor, they run after all of the host's destructors.
void hs_ending_open(void);

#endif
