// The allocator that the host would use without us: whichever comes next in the search order.
//
// Invariant: a thread's buffer opens only after hs_next_ready has returned true, so the fast paths
// of the allocating hooks call through this table unchecked. `free` is always callable.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_NEXT_H
#define HEAPSIEVE_PRELOAD_RUNTIME_NEXT_H

#include "preload/runtime/lookup.h"

struct hs_next {
    void (*free)(void *);
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*realloc_null)(size_t); // realloc of NULL, by the quickest way that is safe
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    bool ready;
};

extern HS_HIDDEN struct hs_next hs_next;

bool hs_next_resolve(void);

// Sends realloc of NULL straight to malloc, if the allocator is known to treat them alike.
void hs_next_shorten(void);

// False only in a call that dlsym makes while it finds the allocator's IFUNCs for us. It allocates
// before glibc 2.34, and does without if it is refused.
static inline bool hs_next_ready(void) {
    return HS_LIKELY(HS_LOAD(hs_next.ready, ACQUIRE)) ||
           hs_next_resolve(); // pairs with the resolver
}

#endif
