// What the library learns of itself from /proc. It takes only openat, read and close, which every
// filter that lets the loader run must allow, and it never waits for a disk.
#ifndef HEAPSIEVE_SAMPLER_PROC_SELF_H
#define HEAPSIEVE_SAMPLER_PROC_SELF_H

#include "sampler/format/layout.h"
#include "sampler/os/line.h"
#include "sampler/proc/text.h"

// Finds out whether a seccomp filter may have been inherited. Returns the parent's pid.
uint32_t hs_proc_open(void);

// Pads the calling thread's name with NUL. Leaves it empty, and returns false, if it cannot be
// read.
bool hs_proc_thread_name(char name[HS_THREAD_NAME_BYTES]);

// Whether the thread is known to be in any other state than that of waiting for a disk.
bool hs_proc_is_interruptible(uint32_t tid);

// How long ago the process began, or zero.
uint64_t hs_proc_age_ns(void);

void hs_proc_after_fork(void);

// These three are for one thread at a time, and fail if another is in one of them.

// The kernel's high-water mark of the resident size, or zero.
uint64_t hs_proc_peak_resident_bytes(void);

// Adds the path of the file that is mapped at an address. It ends in " (deleted)" if it is.
bool hs_proc_mapped_path(uintptr_t address, struct hs_line *path);

// Whether the device is known to be a disk's, and not a tmpfs.
bool hs_proc_is_disk(uint64_t device);

#endif
