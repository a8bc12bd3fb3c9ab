// The hooks on mmap, munmap, mremap and mprotect. Without HEAPSIEVE_MMAP they only forward.
//
// Allocators call them while they start and under their own locks. Such a call is known by its
// return address, and forwarded before anything else is touched.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_MMAP_H
#define HEAPSIEVE_PRELOAD_HOOKS_MMAP_H

#include <stdbool.h>

// Finds out whether to record, and where the allocator is. It does not allocate.
void hs_mmap_prepare(void);

// The same at each attach, before the hooks are bound.
void hs_mmap_attach(bool is_recording);

#endif
