// Starts the process's profile: at its first allocation, which may come before any constructor, and
// afresh in a forked child. It knows nothing of the hooks, or of how the library was loaded.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_STARTUP_H
#define HEAPSIEVE_PRELOAD_RUNTIME_STARTUP_H

#include <stdbool.h>

// Starts the profile and joins the thread to it, as far as either is still to do. Tells whether
// there is a profile. Any number of threads may call it at once, through guard.h: one does the
// work, and the others wait as they would for a lock.
bool hs_start_up(void);

// Copies hs_process's blind spots into the profile, under the recorder's lock.
void hs_record_blind_spots(void *unused);

#endif
