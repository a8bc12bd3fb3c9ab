// Loads libunwind out of the program's sight, and keeps it from making system calls of its own.
#ifndef HEAPSIEVE_UNWIND_LIBUNWIND_LOAD_H
#define HEAPSIEVE_UNWIND_LIBUNWIND_LOAD_H

#include "sampler/os/lock.h"
#include "unwind/libunwind/abi.h"

// Held around each call into libunwind. The program may use the same copy, and libunwind works as
// ever for a thread that does not hold this.
extern HS_HIDDEN struct hs_lock hs_unw_lock;

// Calls dlopen. False if libunwind is absent or lacks a function, or a sandbox forbids loading it.
bool hs_unw_load(struct hs_unw_functions *functions);

#endif
