#include "sampler/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static int read_clock_by_trap(clockid_t clock, struct timespec *time) {
    return (int)HS_SYSCALL(clock_gettime, clock, time);
}

int (*hs_read_clock)(clockid_t, struct timespec *) = read_clock_by_trap;

bool hs_budget_take(struct hs_budget *budget, size_t bytes) {
    if (!budget) return true;
    if (budget->left_bytes < bytes) return false;
    budget->left_bytes -= bytes;
    return true;
}

static size_t mapped_bytes;

size_t hs_mapped_bytes(void) {
    return HS_LOAD(mapped_bytes, RELAXED);
}

void *hs_count_mapping(long result, size_t bytes) {
    if (result < 0) return NULL;
    __atomic_fetch_add(&mapped_bytes, bytes, __ATOMIC_RELAXED);
    return (void *)result;
}

static void *map(size_t bytes, int flags) {
    long memory = HS_SYSCALL(mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
    return hs_count_mapping(memory, bytes);
}

void *hs_map(size_t bytes) {
    return map(bytes, 0);
}

void *hs_map_touched(size_t bytes) {
    return map(bytes, MAP_POPULATE);
}

void *hs_map_huge(size_t bytes) {
    void *memory = hs_map(bytes);
    if (memory && bytes >= HS_HUGE_BYTES) HS_SYSCALL(madvise, memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *hs_grow(void *memory, size_t old_bytes, size_t new_bytes) {
    if (!memory) return hs_map(new_bytes);
    long moved = HS_SYSCALL(mremap, memory, old_bytes, new_bytes, MREMAP_MAYMOVE);
    return hs_count_mapping(moved, new_bytes - old_bytes);
}

void hs_unmap(void *memory, size_t bytes) {
    if (memory && HS_SYSCALL(munmap, memory, bytes) == 0)
        __atomic_fetch_sub(&mapped_bytes, bytes, __ATOMIC_RELAXED);
}

// C libraries use one call or the other, and a sandbox may allow only theirs.
int hs_stat_descriptor(int descriptor, struct stat *status) {
    long result = HS_SYSCALL(newfstatat, descriptor, "", status, AT_EMPTY_PATH);
    return (int)(result && result != -EBADF ? HS_SYSCALL(fstat, descriptor, status) : result);
}

uintptr_t hs_auxiliary(unsigned long type) {
    int hosts_errno = errno;
    uintptr_t value = getauxval(type);
    errno = hosts_errno;
    return value;
}

// Every sandbox allows futex. This use of it compares the word, then wakes and moves no waiter.
bool hs_is_readable(uintptr_t address) {
    uintptr_t word = address & ~(uintptr_t)3;
    long result = HS_SYSCALL(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0);
    return result >= 0 || result == -EAGAIN;
}

uint64_t hs_block_signals(void) {
    uint64_t all = UINT64_MAX, before = UINT64_MAX;
    HS_SYSCALL(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    return before;
}

// The kernel never reports SIGKILL as blocked, so a full mask means that blocking failed.
void hs_restore_signals(uint64_t mask) {
    if (mask == UINT64_MAX) return;
    for (int tries = 0; tries < 3; tries++)
        if (HS_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask) == 0) return;
}
