// Calls allocators by their own names, where it finds them.
#include "tests/hosts/modes.h"

#include <stdint.h>

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t bytes, int flags);
WEAK void *rallocx(void *block, size_t bytes, int flags);
WEAK size_t xallocx(void *block, size_t bytes, size_t extra_bytes, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t bytes, int flags);
WEAK void *tc_malloc(size_t bytes);
WEAK void *mi_malloc(size_t bytes);

enum { ALIGNED_TO_256 = 8, ZEROED = 0x40 };

SITE static void by_mallocx(void) {
    for (int i = 0; i < 1000; i++) {
        char *block = mallocx(1000, ALIGNED_TO_256 | ZEROED);
        REQUIRE(block && (uintptr_t)block % 256 == 0 && !block[999]);
        block[999] = 1;
        if (i % 4 == 0) keep(block);
        if (i % 4 == 1) dallocx(block, 0);
        if (i % 4 == 2) sdallocx(block, 1000, ALIGNED_TO_256);
        if (i % 4 == 3) free(block);
    }
}

SITE static void by_rallocx(int has_jemalloc) {
    char *block = rallocx(strdup("kept"), 5000, 0);
    REQUIRE(block && strcmp(block, "kept") == 0);
    if (has_jemalloc) REQUIRE(!rallocx(block, SIZE_MAX / 2, 0));
    keep(block);
}

SITE static void by_xallocx(void) {
    char *block = malloc(97);
    REQUIRE(xallocx(block, 100, 0, 0) >= 100 && xallocx(block, 1 << 20, 0, 0) < 1 << 20);
    keep(block);
}

static void extended(void) {
    if (!mallocx) return;
    by_mallocx();
    by_rallocx(dlsym(RTLD_DEFAULT, "mallctl") != NULL);
    by_xallocx();
}

static void prefixed(void) {
    if (tc_malloc) keep(tc_malloc(100));
    if (mi_malloc) keep(mi_malloc(100));
}

MAIN_OF_MODES(MODE(extended), MODE(prefixed))
