#include "sites.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef void *site_function(void *old, size_t bytes);

// The empty assembly stops tail calls, and keeps the compiler from merging the functions.
#define SITE(n)                                                  \
    static void *site_##n(void *old, size_t bytes) {             \
        void *block = old ? realloc(old, bytes) : malloc(bytes); \
        __asm__ volatile("" : : "r"(block), "i"(n));             \
        return block;                                            \
    }

#define CALLER(n)                                                           \
    static void *caller_##n(site_function *site, void *old, size_t bytes) { \
        void *block = site(old, bytes);                                     \
        __asm__ volatile("" : "+r"(block) : "i"(n));                        \
        return block;                                                       \
    }

SITE(0)
SITE(1)
SITE(2)
SITE(3)
SITE(4)
SITE(5)
SITE(6)
SITE(7)
SITE(8)
SITE(9)
SITE(10)
SITE(11)
SITE(12)
SITE(13)
SITE(14)
SITE(15)

CALLER(0)
CALLER(1)
CALLER(2)
CALLER(3)
CALLER(4)
CALLER(5)
CALLER(6)
CALLER(7)

static void *(*const callers[CALLERS])(site_function *, void *, size_t) = {
    caller_0, caller_1, caller_2, caller_3, caller_4, caller_5, caller_6, caller_7};

static void *map_pages(void *hint, size_t bytes) {
    void *pages = mmap(hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) abort();
    return pages;
}

void *map_at(int caller, size_t bytes) {
    return callers[caller](map_pages, NULL, bytes);
}

void *allocate_at(int site, int caller, void *old, size_t bytes) {
    static site_function *const sites[SITES] = {site_0,  site_1,  site_2,  site_3, site_4,  site_5,
                                                site_6,  site_7,  site_8,  site_9, site_10, site_11,
                                                site_12, site_13, site_14, site_15};
    void *block = callers[caller](sites[site], old, bytes);
    if (!block) abort();
    return block;
}
