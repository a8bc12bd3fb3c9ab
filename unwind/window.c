#include "unwind/window.h"

// Only a stack pointer this near is tried: any farther is surely on another stack.
#define MOST_REACH_BYTES ((uintptr_t)64 << 20)

static uintptr_t page_of(uintptr_t address) {
    return address & -(uintptr_t)HS_PAGE_BYTES;
}

// glibc keeps a thread's own variables at the top of its stack's mapping. The first thread has
// them elsewhere. A forked child may be its process's first thread and yet run on such a mapping.
static uintptr_t top_above(const struct hs_own_stack *own, uintptr_t sp) {
    uintptr_t variables = (uintptr_t)own, first = (uintptr_t)__libc_stack_end;
    uintptr_t top = sp < variables && (variables < first || sp >= first) ? variables : first;
    return page_of(top) + HS_PAGE_BYTES;
}

__attribute__((noinline)) void hs_own_stack_reach(struct hs_own_stack *own, uintptr_t sp) {
    uintptr_t low = own->known.bytes ? own->known.start : top_above(own, sp);
    if (sp >= low || low - sp > MOST_REACH_BYTES || (sp < own->hole && own->hole < low)) return;
    // Upwards, because a probe below the first thread's stack would make it grow.
    for (uintptr_t page = page_of(sp) + HS_PAGE_BYTES; page < low; page += HS_PAGE_BYTES) {
        if (hs_is_readable(page)) continue;
        own->hole = page;
        return;
    }
    own->known = (struct hs_range){page_of(sp), own->known.bytes + (low - page_of(sp))};
}

__attribute__((noinline)) bool hs_window_move(struct hs_window *window, uintptr_t address) {
    if (hs_range_holds_word(window->own->known, address)) {
        window->range = window->own->known;
        return true;
    }
    if (address % sizeof(uintptr_t) || !hs_is_readable(address)) return false;
    window->range = (struct hs_range){page_of(address), HS_PAGE_BYTES};
    return true;
}
