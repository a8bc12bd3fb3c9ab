// The library's only way to the kernel. Calls go to it directly, so they never set errno, are no
// cancellation points, and cannot reach a wrapper that the host has put in libc's place.
//
// Invariant: no call is made that a seccomp filter which we saw installed would not allow. A filter
// that was inherited cannot be read, so under one the calls that we can do without are not made.
// A filter that binds one thread is obeyed by all.
#ifndef HEAPSIEVE_SAMPLER_OS_SYSCALL_H
#define HEAPSIEVE_SAMPLER_OS_SYSCALL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

// The result of a call that was not made: the same as from a kernel that lacks it.
enum { HS_REFUSED = -ENOSYS };

// HS_SYSCALL(openat, AT_FDCWD, path, flags) returns the result, or minus the error number.
// HS_MAY_CALL takes the same arguments, and tells whether the call would be made.
#define HS_SYSCALL(...) hs_syscall(HS_CALL_OF(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0))
#define HS_MAY_CALL(...) hs_syscall_is_allowed(HS_CALL_OF(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0))
#define HS_CALL_OF(name, a, b, c, d, e, f, ...) \
    SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)

long hs_syscall(long number, long a, long b, long c, long d, long e, long f);
bool hs_syscall_is_allowed(long number, long a, long b, long c, long d, long e, long f);

// A filter may have come with the process, through exec.
void hs_seccomp_set_inherited(void);
bool hs_seccomp_is_inherited(void);

// Obeys a copy of this filter from now on. Without code, or room for it, no call at all is made.
// Returns a number for hs_seccomp_remove, in case the kernel turns the filter down.
struct sock_filter;
int hs_seccomp_add(const struct sock_filter *code, size_t length);
void hs_seccomp_remove(int number);

// Whether some thread has had a call allowed, and may be yet to make it.
bool hs_syscall_is_in_flight(void);
void hs_syscall_after_fork(void);

// What the library gave up, since the program forbade it. These bits are stored in profiles.
enum {
    HS_SANDBOX_FILES = 1 << 0,  // growing the file, the resident size, and forked children's files
    HS_SANDBOX_NAMES = 1 << 1,  // threads' names
    HS_SANDBOX_STACKS = 1 << 2, // the outer frames of fibers and alternate signal stacks
    HS_SANDBOX_CLOCK = 1 << 3,  // the fine clock: times are in the kernel's ticks, of 1 to 10 ms
};

void hs_sandbox_lose(uint32_t losses);
uint32_t hs_sandbox_losses(void);

#endif
