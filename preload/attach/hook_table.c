#include "preload/attach/hook_table.h"

#include "preload/hooks/operators.h"
#include "sampler/os/compiler.h"

// clang-format off
#define HEAP(X)                                                                               \
    X(malloc) X(calloc) X(realloc) X(reallocarray) X(free) X(free_sized) X(free_aligned_sized) \
    X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)                       \
    X(strdup) X(strndup) X(wcsdup) X(cfree) X(__libc_malloc) X(__libc_calloc)                 \
    X(__libc_realloc) X(__libc_free) X(__libc_memalign) X(__libc_valloc) X(__libc_pvalloc)    \
    X(mallocx) X(rallocx) X(xallocx) X(dallocx) X(sdallocx)                                   \
    HS_DELETE_OPERATORS(X)
#define MAPPING(X) X(mmap) X(mmap64) X(mprotect) X(mremap) X(munmap)
#define PROCESS(X)                                                                            \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot) X(prctl) X(syscall)               \
    X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk) X(setcontext)                       \
    X(_exit) X(_Exit) X(_Fork) X(daemon)                                                      \
    X(execl) X(execle) X(execlp) X(execv) X(execve) X(execveat) X(execvp) X(execvpe) X(fexecve)
// clang-format on

// Only their addresses are wanted, so each is declared under another name, with one type.
#define DECLARE(name) HS_HIDDEN void address_of_##name(void) __asm__(#name);
#define DECLARE_NEW(name, is_aligned) DECLARE(name)
HEAP(DECLARE)
HS_NEW_OPERATORS(DECLARE_NEW)
MAPPING(DECLARE)
PROCESS(DECLARE)

#define HEAP_ROW(name) {#name, address_of_##name, HS_HOOK_HEAP},
#define NEW_ROW(name, is_aligned) HEAP_ROW(name)
#define MAPPING_ROW(name) {#name, address_of_##name, HS_HOOK_MAPPING},
#define PROCESS_ROW(name) {#name, address_of_##name, HS_HOOK_PROCESS},

const struct hs_hook hs_hooks[] = {HEAP(HEAP_ROW) HS_NEW_OPERATORS(NEW_ROW) MAPPING(MAPPING_ROW)
                                       PROCESS(PROCESS_ROW){0}};

_Static_assert(sizeof hs_hooks / sizeof *hs_hooks <= HS_MOST_HOOKS, "raise HS_MOST_HOOKS");
