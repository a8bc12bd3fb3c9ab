// Holds a process at its end, while `heapsieve run --scan` scans it.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_EXIT_SCAN_H
#define HEAPSIEVE_PRELOAD_RUNTIME_EXIT_SCAN_H

#include "sampler/format/scan.h"

// Returns once the command has heard, or at once if it cannot be reached. A vfork child may call
// it.
void hs_tell_scanner(enum hs_scan_event event);

// Returns once the command has scanned the process, or has died. Returns at once if it cannot be
// reached, or the process has been scanned. Call it inside the library, with no lock held.
void hs_wait_for_scan(void);

#endif
