// Some of libc's functions, each defined in an unusual way, and each with a result of its own.
#include "tests/hosts/versions.h"

#include <stddef.h>
#include <unistd.h>

// With libc's version, but not as the default.
int hidden_chroot(const char *path) {
    (void)path;
    return 41;
}
__asm__(".symver hidden_chroot, chroot@" FIRST_VERSION);

// With a version that libc lacks.
int seteuid(uid_t user) {
    (void)user;
    return 42;
}

static int chosen(void **block, size_t alignment, size_t bytes) {
    (void)block, (void)alignment, (void)bytes;
    return 43;
}

__attribute__((used)) static __typeof__(chosen) *choose(void) {
    return chosen;
}

int posix_memalign(void **block, size_t alignment, size_t bytes) __attribute__((ifunc("choose")));
