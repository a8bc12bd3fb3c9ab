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

// The rest is for the one thread that attaches or detaches.

// Opens a profile with these settings, in memory. Nothing is recorded in it yet.
bool hs_start_attached(const char *entries);

// These two act on all threads at once, and on the children that are forked from then on.
void hs_start_recording(void);
void hs_stop_recording(void);

// Gives back the memory of a profile that no thread holds, if there is one.
void hs_forget_profile(void);

#endif
