// The library's glue to the kernel. Calls go to it directly, so they never set errno, are no
// cancellation points, and cannot reach a wrapper that the host has put in libc's place.
#ifndef HEAPSIEVE_SAMPLER_SYSTEM_H
#define HEAPSIEVE_SAMPLER_SYSTEM_H

#include "sampler/processor.h"

#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>

#define HS_COLD __attribute__((cold, noinline))
#define HS_FLAT __attribute__((flatten)) // inlines all that it calls, unless marked otherwise
#define HS_HIDDEN __attribute__((visibility("hidden")))
#define HS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define HS_LOAD(place, order) __atomic_load_n(&(place), __ATOMIC_##order)
#define HS_STORE(place, value, order) __atomic_store_n(&(place), (value), __ATOMIC_##order)

// HS_SYSCALL(openat, AT_FDCWD, path, flags) returns the result, or minus the error number.
#define HS_SYSCALL(...) HS_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define HS_SYSCALL_PADDED(name, a, b, c, d, e, f, ...) \
    hs_trap(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// The smallest page of any supported kernel.
enum { HS_PAGE_BYTES = 4096 };

// A mapping of this size holds a whole huge page, wherever it starts.
enum { HS_HUGE_BYTES = 4 << 20 };

#define HS_MILLISECOND_NS UINT64_C(1000000)
#define HS_SECOND_NS UINT64_C(1000000000)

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

// Returns zero, or minus the error number.
struct stat;
int hs_stat_descriptor(int descriptor, struct stat *status);

// All that those have mapped, and what was passed here: a result of mmap, which this returns.
size_t hs_mapped_bytes(void);
void *hs_count_mapping(long result, size_t bytes);

// getauxval, which would set errno for an entry that is absent, as the vDSO's can be.
uintptr_t hs_auxiliary(unsigned long type);

// Asks the kernel whether a read of this address would succeed.
bool hs_is_readable(uintptr_t address);

// Blocks every signal for this thread, and returns the mask to restore: UINT64_MAX on failure.
uint64_t hs_block_signals(void);
void hs_restore_signals(uint64_t mask);

// A system call until start-up replaces it with the vDSO's function.
extern HS_HIDDEN int (*hs_read_clock)(clockid_t clock, struct timespec *time);

static inline uint64_t hs_clock_ns(clockid_t clock) {
    struct timespec time = {0};
    HS_LOAD(hs_read_clock, RELAXED)(clock, &time);
    return (uint64_t)time.tv_sec * HS_SECOND_NS + (uint64_t)time.tv_nsec;
}

static inline uint64_t hs_now_ns(void) {
    return hs_clock_ns(CLOCK_MONOTONIC);
}

#endif
