// The library's memory and signals, and what it asks the kernel about addresses.
#ifndef HEAPSIEVE_SAMPLER_OS_SYSTEM_H
#define HEAPSIEVE_SAMPLER_OS_SYSTEM_H

#include "sampler/os/pages.h"
#include "sampler/os/processor.h"
#include "sampler/os/syscall.h"

// A mapping of this size holds a whole huge page, wherever it starts.
enum { HS_HUGE_BYTES = 4 << 20 };

// Bytes that a group of tables may still take.
struct hs_budget {
    size_t left_bytes;
};

// Takes from a budget, all or nothing. A NULL budget has no limit.
bool hs_budget_take(struct hs_budget *budget, size_t bytes);

// Zeroed private memory, or NULL. `hs_grow` keeps the contents, perhaps elsewhere; it starts a new
// mapping from NULL, and leaves the old one alone if it fails.
void *hs_map(size_t bytes);
void *hs_map_touched(size_t bytes); // with its pages present: a first read would fault twice
void *hs_map_huge(size_t bytes);    // in huge pages if it spans some, for what is read at random
void *hs_grow(void *memory, size_t old_bytes, size_t new_bytes);
void hs_unmap(void *memory, size_t bytes);

// The memory that a slot points to, mapped by whichever thread first finds it empty.
void *hs_map_once(void **slot, size_t bytes);

// Sets memory aside for those to use if a sandbox forbids mmap. Only the first call counts.
void hs_map_reserve(size_t bytes);

// Returns zero, or minus the error number.
struct stat;
int hs_stat_descriptor(int descriptor, struct stat *status);

// All that those have mapped, and what was passed here: a result of mmap, which this returns.
// Those pages are the library's in hs_page_owners.
size_t hs_mapped_bytes(void);
void *hs_count_mapping(long result, size_t bytes);

// getauxval, which would set errno for an entry that is absent, as the vDSO's can be.
uintptr_t hs_auxiliary(unsigned long type);

// Have the kernel read this address, or write to it what it holds. They return zero, -EFAULT where
// we would have got a signal, or HS_REFUSED.
int hs_try_reading(uintptr_t address);
int hs_try_writing(void *address);

// Copies at most a page of memory that another thread may be unmapping. Where the kernel may not do
// the copying, it is asked just beforehand whether the memory is there.
bool hs_peek(void *copy, uintptr_t address, size_t bytes);

// Zero if the sandbox forbids asking.
uint32_t hs_pid(void);

// Blocks every signal for this thread, and returns the mask to restore: UINT64_MAX on failure.
uint64_t hs_block_signals(void);
void hs_restore_signals(uint64_t mask);

#endif
