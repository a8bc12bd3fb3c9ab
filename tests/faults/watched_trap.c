#include "tests/faults/watched_trap.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#undef hs_trap

// The sanitizer's own. The plain names would reach the hooks.
__typeof__(mmap) __interceptor_mmap;
__typeof__(munmap) __interceptor_munmap;

static long map(long hint, long bytes, long protection, long flags, long file, long offset) {
    void *start = __interceptor_mmap((void *)hint, (size_t)bytes, (int)protection, (int)flags,
                                     (int)file, offset);
    return start == MAP_FAILED ? -errno : (long)start;
}

static long unmap(long start, long bytes) {
    return __interceptor_munmap((void *)start, (size_t)bytes) ? -errno : 0;
}

// The sanitizer does not follow mremap, so the memory moves to a place that it has just seen
// mapped.
static long move(long start, long old_bytes, long bytes) {
    long place = map(0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (place < 0) return place;
    long result =
        hs_trap(SYS_mremap, start, old_bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place, 0);
    if (result < 0) unmap(place, bytes);
    return result;
}

// A mapping at a fixed place carries on the memory that was there, and so keeps its history.
long watched_trap(long number, long a, long b, long c, long d, long e, long f) {
    int saved_errno = errno;
    long result;
    if (number == SYS_mmap && !(d & MAP_FIXED))
        result = map(a, b, c, d, e, f);
    else if (number == SYS_munmap)
        result = unmap(a, b);
    else if (number == SYS_mremap && d == MREMAP_MAYMOVE)
        result = move(a, b, c);
    else
        result = hs_trap(number, a, b, c, d, e, f);
    errno = saved_errno;
    return result;
}
