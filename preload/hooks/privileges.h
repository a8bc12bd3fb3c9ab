// A server that gives up root, or enters a jail, can no longer open its profile, and a worker that
// does so just after its fork can never create one. These hooks create the file first, with room
// for some thousands of stacks.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_PRIVILEGES_H
#define HEAPSIEVE_PRELOAD_HOOKS_PRIVILEGES_H

#include "sampler/record/storage.h"

// Creates the file and reserves that room. The caller is the host's, as for the next.
void hs_privileges_provide(enum hs_loss_of_access loss);

// Tells the profile what a sandbox has just taken away.
void hs_privileges_announce(void);

#endif
