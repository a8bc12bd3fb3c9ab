// The hooks on mmap, munmap, mremap and mprotect. Without HEAPSIEVE_MMAP they only forward.
//
// Allocators call them while they start and under their own locks. Such a call is known by its
// return address, and forwarded before anything else is touched.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_MMAP_H
#define HEAPSIEVE_PRELOAD_HOOKS_MMAP_H

#include "sampler/record/mappings.h"

// Finds the next definitions. It cannot allocate, since each look-up succeeds. The first call
// comes before the first allocation, and so while the process has one thread.
void hs_mapping_resolve(void);

// The host's mappings in this process, under the recorder's lock.
struct hs_mappings *hs_host_mappings(void);

#endif
