// Calls each allocation function from a site named after it, three times: twice the block is freed
// and once it is kept. It prints nothing, so libc allocates nothing of its own.
#include "tests/hosts/host.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>

__attribute__((weak)) void free_sized(void *block, size_t bytes);
__attribute__((weak)) void free_aligned_sized(void *block, size_t alignment, size_t bytes);

SITE static void *by_malloc(void) {
    return malloc(1001);
}
SITE static void *by_calloc(void) {
    return calloc(3, 334);
}
SITE static void *by_realloc_of_null(void) {
    return realloc(NULL, 1003);
}
SITE static void *by_realloc_growing(void) {
    return realloc(malloc(4), 100004);
}
SITE static void *by_reallocarray(void) {
    return reallocarray(NULL, 5, 201);
}
SITE static void *by_aligned_alloc(void) {
    return aligned_alloc(64, 1024);
}
SITE static void *by_memalign(void) {
    return memalign(128, 1007);
}
SITE static void *by_valloc(void) {
    return valloc(1008);
}
SITE static void *by_pvalloc(void) {
    return pvalloc(1009);
}
SITE static void *by_strdup(void) {
    return strdup("123456789");
}

SITE static void *by_posix_memalign(void) {
    void *block;
    return posix_memalign(&block, 256, 1006) ? NULL : block;
}

SITE static void of_no_bytes(void) {
    free(malloc(0)); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    free(realloc(by_strdup(), 0));
}

SITE static void freed_with_size(void) {
    free_sized(malloc(11), 11);
    free_aligned_sized(aligned_alloc(32, 64), 32, 64);
}

SITE static void *survives_failure(void) {
    return malloc(77);
}

SITE static void failing(void) {
    volatile size_t huge = SIZE_MAX / 2 - 4096;
    void *block = survives_failure(), *other;
    errno = 0;
    REQUIRE(!malloc(huge) && errno == ENOMEM);
    REQUIRE(!calloc(huge, 4) && !calloc(huge, 1));
    REQUIRE(posix_memalign(&other, 3, 16) == EINVAL);
    REQUIRE(!realloc(block, huge));
    errno = 0;
    REQUIRE(!reallocarray(block, huge, 4) && errno == ENOMEM);
    keep(block);
}

int main(void) {
    void *(*const sites[])(void) = {by_malloc,          by_calloc,       by_realloc_of_null,
                                    by_realloc_growing, by_reallocarray, by_posix_memalign,
                                    by_aligned_alloc,   by_memalign,     by_valloc};
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++) {
        free(sites[i]());
        free(sites[i]());
        keep(sites[i]());
    }
    keep(by_pvalloc()); // jemalloc has none, and could not free glibc's
    of_no_bytes();
    if (free_sized) freed_with_size();
    failing();
    return 0;
}
