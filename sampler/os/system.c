#include "sampler/os/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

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
    hs_pages_add(&hs_page_owners.library, (void *)result, bytes);
    return (void *)result;
}

static void uncount_mapping(const void *memory, size_t bytes) {
    __atomic_fetch_sub(&mapped_bytes, bytes, __ATOMIC_RELAXED);
    hs_pages_remove(&hs_page_owners.library, memory, bytes);
}

static struct {
    void *start;
    size_t bytes;
    size_t used_bytes;
} reserve;

void hs_map_reserve(size_t bytes) {
    if (HS_LOAD(reserve.bytes, RELAXED) || !hs_map_once(&reserve.start, bytes)) return;
    HS_STORE(reserve.bytes, bytes, RELEASE);                    // pairs with take_from_reserve
    __atomic_fetch_sub(&mapped_bytes, bytes, __ATOMIC_RELAXED); // its parts count as they are used
}

static long take_from_reserve(size_t bytes) {
    size_t page_bytes = hs_auxiliary(AT_PAGESZ), used_bytes = HS_LOAD(reserve.used_bytes, RELAXED);
    bytes = (bytes + page_bytes - 1) & -page_bytes;
    do
        if (used_bytes + bytes > HS_LOAD(reserve.bytes, ACQUIRE)) return -ENOMEM;
    while (!__atomic_compare_exchange_n(&reserve.used_bytes, &used_bytes, used_bytes + bytes, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return (long)reserve.start + (long)used_bytes;
}

static void *map(size_t bytes, int flags) {
    long memory = HS_SYSCALL(mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
    if (memory == HS_REFUSED && flags) return hs_map(bytes);
    return hs_count_mapping(memory == HS_REFUSED ? take_from_reserve(bytes) : memory, bytes);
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
    uncount_mapping(memory, old_bytes);
    long moved = HS_SYSCALL(mremap, memory, old_bytes, new_bytes, MREMAP_MAYMOVE);
    if (moved < 0) hs_count_mapping((long)memory, old_bytes);
    if (moved != HS_REFUSED) return hs_count_mapping(moved, new_bytes);
    void *copy = hs_map(new_bytes);
    if (!copy) return NULL;
    memcpy(copy, memory, old_bytes);
    hs_unmap(memory, old_bytes);
    return copy;
}

void *hs_map_once(void **slot, size_t bytes) {
    void *memory = HS_LOAD(*slot, ACQUIRE), *fresh = memory ? NULL : hs_map(bytes);
    if (!fresh) return memory;
    if (__atomic_compare_exchange_n(slot, &memory, fresh, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return fresh;
    hs_unmap(fresh, bytes);
    return memory;
}

void hs_unmap(void *memory, size_t bytes) {
    if (!memory) return;
    uncount_mapping(memory, bytes);
    if (HS_SYSCALL(munmap, memory, bytes) != 0) hs_count_mapping((long)memory, bytes);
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

// Nearly every sandbox allows futex. This use of it compares the word, and moves no waiter.
int hs_try_reading(uintptr_t address) {
    uintptr_t word = address & ~(uintptr_t)3;
    long result = HS_SYSCALL(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0);
    return result >= 0 || result == -EAGAIN ? 0 : result == -EFAULT ? -EFAULT : HS_REFUSED;
}

// This one adds zero to the word.
int hs_try_writing(void *address) {
    long result = HS_SYSCALL(futex, address, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                             FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
    return result >= 0 ? 0 : result == -EFAULT ? -EFAULT : HS_REFUSED;
}

bool hs_peek(void *copy, uintptr_t address, size_t bytes) {
    const struct iovec to = {copy, bytes}, from = {(void *)address, bytes};
    long result = HS_SYSCALL(process_vm_readv, HS_SYSCALL(gettid), &to, 1, &from, 1);
    if (result >= 0 || result == -EFAULT) return result == (long)bytes;
    result = hs_try_reading(address);
    if (!result && (address ^ (address + bytes - 1)) >= HS_PAGE_BYTES)
        result = hs_try_reading(address + bytes - 1);
    if (!result) memcpy(copy, (const void *)address, bytes);
    if (result == HS_REFUSED) hs_sandbox_lose(HS_SANDBOX_STACKS);
    return !result;
}

uint32_t hs_pid(void) {
    long pid = HS_SYSCALL(getpid);
    return pid < 0 ? 0 : (uint32_t)pid;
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
