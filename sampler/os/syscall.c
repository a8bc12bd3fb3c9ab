#include "sampler/os/syscall.h"

#include "sampler/os/bpf.h"
#include "sampler/os/compiler.h"
#include "sampler/os/processor.h"

#include <string.h>

// The kernel allows one thread this many instructions in all.
enum { MOST_INSTRUCTIONS = 32768, MOST_FILTERS = 256, UNREAD = -1 };

static struct sock_filter instructions[MOST_INSTRUCTIONS];
static struct filter {
    uint32_t start;
    uint32_t length; // zero until the instructions are there
    uint32_t users;
} filters[MOST_FILTERS];
static uint32_t instruction_count, filter_count, unread_filters, calls_in_flight, sandbox_losses;
static bool is_inherited;

// The library does its work without each of these, if a little less well.
static bool is_optional(long number) {
    static const short optional[] = {
        SYS_fallocate, SYS_fcntl,     SYS_flock,  SYS_fstatfs,       SYS_geteuid,
        SYS_getppid,   SYS_getrusage, SYS_gettid, SYS_linkat,        SYS_mremap,
        SYS_prctl,     SYS_pselect6,  SYS_statfs, SYS_rt_sigpending, SYS_process_vm_readv,
        SYS_unlinkat};
    for (size_t i = 0; i < sizeof optional / sizeof *optional; i++)
        if (number == optional[i]) return true;
    return false;
}

static const struct filter *filters_end(void) {
    uint32_t count = HS_LOAD(filter_count, SEQ_CST);
    return filters + HS_MIN(count, MOST_FILTERS);
}

HS_COLD static bool passes_filters(const struct seccomp_data *call) {
    for (const struct filter *filter = filters, *end = filters_end(); filter < end; filter++)
        if (HS_LOAD(filter->users, SEQ_CST) && // pairs with hs_seccomp_add
            !hs_bpf_allows(instructions + filter->start, filter->length, call))
            return false;
    return true;
}

bool hs_syscall_is_allowed(long number, long a, long b, long c, long d, long e, long f) {
    if (HS_LOAD(unread_filters, SEQ_CST) || (hs_seccomp_is_inherited() && is_optional(number)))
        return false;
    return HS_LIKELY(!HS_LOAD(filter_count, SEQ_CST)) ||
           passes_filters(&(struct seccomp_data){
               (int)number,
               HS_AUDIT_ARCH,
               (uintptr_t)hs_syscall,
               {(uint64_t)a, (uint64_t)b, (uint64_t)c, (uint64_t)d, (uint64_t)e, (uint64_t)f}});
}

// Either this sees a new filter, or whoever adds that sees this call in flight.
__attribute__((noinline)) long hs_syscall(long number, long a, long b, long c, long d, long e,
                                          long f) {
    __atomic_fetch_add(&calls_in_flight, 1, __ATOMIC_SEQ_CST);
    long result = hs_syscall_is_allowed(number, a, b, c, d, e, f)
                      ? hs_trap(number, a, b, c, d, e, f)
                      : HS_REFUSED;
    __atomic_fetch_sub(&calls_in_flight, 1, __ATOMIC_RELEASE);
    return result;
}

bool hs_syscall_is_in_flight(void) {
    return HS_LOAD(calls_in_flight, SEQ_CST);
}

void hs_syscall_after_fork(void) {
    HS_STORE(calls_in_flight, 0, RELAXED);
}

void hs_seccomp_set_inherited(void) {
    HS_STORE(is_inherited, true, RELAXED);
}

bool hs_seccomp_is_inherited(void) {
    return HS_LOAD(is_inherited, RELAXED);
}

// Each thread of a pool may install the same filter, so a copy is shared.
static int find_or_copy(const struct sock_filter *code, uint32_t length) {
    for (const struct filter *filter = filters, *end = filters_end(); filter < end; filter++)
        if (HS_LOAD(filter->length, ACQUIRE) == length &&
            memcmp(instructions + filter->start, code, length * sizeof *code) == 0)
            return (int)(filter - filters);
    if (HS_LOAD(instruction_count, RELAXED) > MOST_INSTRUCTIONS) return UNREAD;
    uint32_t start = __atomic_fetch_add(&instruction_count, length, __ATOMIC_RELAXED),
             number = __atomic_fetch_add(&filter_count, 1, __ATOMIC_SEQ_CST);
    if (start + length > MOST_INSTRUCTIONS || number >= MOST_FILTERS) return UNREAD;
    memcpy(instructions + start, code, length * sizeof *code);
    filters[number].start = start;
    HS_STORE(filters[number].length, length, RELEASE);
    return (int)number;
}

static uint32_t *users_of(int number) {
    return number == UNREAD ? &unread_filters : &filters[number].users;
}

int hs_seccomp_add(const struct sock_filter *code, size_t length) {
    int number = code ? find_or_copy(code, (uint32_t)length) : UNREAD;
    __atomic_fetch_add(users_of(number), 1, __ATOMIC_SEQ_CST);
    return number;
}

void hs_seccomp_remove(int number) {
    __atomic_fetch_sub(users_of(number), 1, __ATOMIC_RELAXED);
}

void hs_sandbox_lose(uint32_t losses) {
    if (losses & ~hs_sandbox_losses()) __atomic_fetch_or(&sandbox_losses, losses, __ATOMIC_RELAXED);
}

uint32_t hs_sandbox_losses(void) {
    return HS_LOAD(sandbox_losses, RELAXED);
}
