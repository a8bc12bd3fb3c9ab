// Resident memory at exit, for the command to read when the process is gone.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_RESIDENT_H
#define HEAPSIEVE_PRELOAD_RUNTIME_RESIDENT_H

#include "sampler/os/system.h"

// All that the host has ever mapped of files and shared memory.
extern uint64_t hs_mapped_file_bytes;

// Any thread may call it. A size that no address space holds is cut, so that the sum cannot wrap.
static inline void hs_resident_count_file(size_t bytes) {
    __atomic_add_fetch(&hs_mapped_file_bytes, HS_MIN(bytes, (size_t)1 << 40), __ATOMIC_RELAXED);
}

// Takes in the kernel's high-water mark, which knows of memory that came and went between the
// readings. Under the recorder's lock, with the header's resident size just read.
void hs_resident_record_peak(void);

// Takes the breakdown only if there is memory to explain, and the cost is a small part of the time
// that the process has run. Under the recorder's lock, with the header's resident size just read.
void hs_resident_record(void);

#endif
