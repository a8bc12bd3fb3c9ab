// Reads of the stack that cannot fault. A stack may hold junk, and unwind tables may be wrong, so
// every address is checked against a window that is known to be readable.
//
// A thread's own stack stays mapped while it lives, so its extent is learnt once and kept. Any
// other stack (a fiber's, a signal handler's) may be gone by the next walk, so the kernel is asked
// about each of its pages each time.
#ifndef HEAPSIEVE_UNWIND_WINDOW_H
#define HEAPSIEVE_UNWIND_WINDOW_H

#include "sampler/system.h"

#include <string.h>

struct hs_range {
    uintptr_t start;
    size_t bytes;
};

// What one thread knows of its own stack. All zero is valid.
struct hs_own_stack {
    struct hs_range known;
    uintptr_t hole; // an unreadable page below it: nothing under this is part of it
};

struct hs_window {
    struct hs_range range;
    struct hs_own_stack *own;
};

static inline bool hs_range_holds_word(struct hs_range range, uintptr_t address) {
    return address - range.start < range.bytes &&
           range.bytes - (address - range.start) >= sizeof(uintptr_t);
}

// Extends what is known of the thread's own stack down to `sp`, if that is on it.
void hs_own_stack_reach(struct hs_own_stack *own, uintptr_t sp);

// Moves the window over the word at this address, if it is readable.
bool hs_window_move(struct hs_window *window, uintptr_t address);

static inline bool hs_window_read(struct hs_window *window, uintptr_t address, uintptr_t *word) {
    if (!address ||
        (!hs_range_holds_word(window->range, address) && !hs_window_move(window, address)))
        return false;
    memcpy(word, (const void *)address, sizeof *word);
    return true;
}

// Where the kernel put the arguments: the first thread's frames are all below.
extern void *__libc_stack_end;

#endif
