#include "unwind/machine/window.h"

#include <pthread.h>

enum {
    DESCRIPTOR_WORDS = 256, // glibc's has more
    // The kernel maps nothing this near the top of the first thread's stack, unless told to.
    SURE_BYTES = 4 << 20,
    MOST_REACH_BYTES = 64 << 20,
};

#define MOST_STACK_BYTES ((uintptr_t)1 << 36)

static uintptr_t page_of(uintptr_t address) {
    return address & -(uintptr_t)HS_PAGE_BYTES;
}

// A fiber's stack may lie right below a thread's, so only glibc knows where that ends, and
// pthread_getattr_np takes a lock and allocates. But a thread's descriptor lies at the top of its
// stack, and holds in a row the stack's address, its size, and two sizes of its guard. No other
// words in it have that shape. The first thread's has none.
static uintptr_t find_floor(const uintptr_t *descriptor) {
    for (const uintptr_t *word = descriptor + DESCRIPTOR_WORDS - 4; word > descriptor; word--) {
        uintptr_t start = word[0], bytes = word[1], guard_bytes = word[2],
                  below_bytes = (uintptr_t)descriptor - start;
        if (below_bytes < bytes && bytes - below_bytes < MOST_REACH_BYTES && bytes <= start &&
            bytes < MOST_STACK_BYTES && guard_bytes < below_bytes &&
            guard_bytes % HS_PAGE_BYTES == 0 && word[3] <= guard_bytes)
            return start + guard_bytes;
    }
    return 0;
}

static void find_bounds(struct hs_own_stack *own) {
    own->known.start = (uintptr_t)pthread_self();
    own->floor = find_floor((const uintptr_t *)own->known.start);
    if (own->floor) return;
    own->known.start = page_of((uintptr_t)__libc_stack_end) + HS_PAGE_BYTES;
    own->floor = own->known.start - MOST_REACH_BYTES;
}

// The probes find a guard page that the program has put inside its stack, and memory that it has
// mapped close to the first thread's. They are left out where they may not be allowed and the stack
// is still shallow.
static void reach(struct hs_own_stack *own, uintptr_t sp) {
    if (!own->known.start) find_bounds(own);
    uintptr_t low = own->known.start;
    if (sp >= low || sp < own->floor) return;
    bool is_sure = low + own->known.bytes - sp < SURE_BYTES;
    // Upwards, because a probe below the first thread's stack would make it grow.
    for (uintptr_t page = page_of(sp) + HS_PAGE_BYTES;
         page < low && !(is_sure && hs_seccomp_is_inherited()); page += HS_PAGE_BYTES) {
        int result = hs_try_reading(page);
        if (!result || (result == HS_REFUSED && is_sure)) continue;
        own->floor = page;
        return;
    }
    own->known = (struct hs_range){page_of(sp), own->known.bytes + (low - page_of(sp))};
}

__attribute__((noinline)) void hs_window_open(struct hs_window *window, uintptr_t sp) {
    if (!hs_range_holds_word(window->own->known, sp)) reach(window->own, sp);
    window->shift = 0;
    window->range = hs_range_holds_word(window->own->known, sp)
                        ? window->own->known
                        : (struct hs_range){page_of(sp), HS_PAGE_BYTES};
}

__attribute__((noinline)) bool hs_window_move(struct hs_window *window, uintptr_t address) {
    window->range = window->own->known;
    window->shift = 0;
    if (hs_range_holds_word(window->range, address)) return true;
    uintptr_t start = address & -(uintptr_t)HS_WINDOW_COPY_BYTES;
    if (address % sizeof(uintptr_t) || !hs_peek(window->copy, start, HS_WINDOW_COPY_BYTES))
        return false;
    window->range = (struct hs_range){start, HS_WINDOW_COPY_BYTES};
    window->shift = (uintptr_t)window->copy - start;
    return true;
}
