// The functions of libc's, other than the allocator's, that hooks pass their calls on to.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_FORWARD_H
#define HEAPSIEVE_PRELOAD_HOOKS_FORWARD_H

#include "sampler/os/system.h"

// clang-format off
#define HS_FORWARDED(X)                                                 \
    X(mmap) X(mmap64) X(mremap) X(munmap) X(mprotect)                   \
    X(_exit) X(daemon) X(execv) X(execve) X(execvp) X(execvpe) X(fexecve) \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot)             \
    X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk) X(setcontext)
// clang-format on

// These came with glibc 2.34, and are NULL before it.
#define HS_FORWARDED_IF_PRESENT(X) X(_Fork) X(execveat)

#define HS_FORWARD_SLOT(name) void *(name);
struct hs_forward {
    HS_FORWARDED(HS_FORWARD_SLOT)
    HS_FORWARDED_IF_PRESENT(HS_FORWARD_SLOT)
    bool ready;
};

extern HS_HIDDEN struct hs_forward hs_forward;

// Finds them all, without allocating. The constructor does so, lest a vfork child or a signal
// handler have to. Threads that race here store the same values.
void hs_forward_resolve(void);

static inline const struct hs_forward *hs_forward_resolved(void) {
    if (HS_UNLIKELY(!HS_LOAD(hs_forward.ready, ACQUIRE))) hs_forward_resolve();
    return &hs_forward;
}

// The next definition of a function that is declared where this is used.
#define HS_NEXT(name) ((__typeof__(name) *)HS_LOAD(hs_forward_resolved()->name, RELAXED))

#endif
