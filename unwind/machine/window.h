// Reads of the stack that cannot fault. A stack may hold junk, and unwind tables may be wrong, so
// every address is checked against a window that is known to be readable.
//
// A thread's own stack stays mapped while it lives, so it is read in place. Any other memory, such
// as a fiber's stack or its neighbour, may be unmapped at any moment. The kernel copies that.
#ifndef HEAPSIEVE_UNWIND_MACHINE_WINDOW_H
#define HEAPSIEVE_UNWIND_MACHINE_WINDOW_H

#include "sampler/os/system.h"

#include <string.h>

struct hs_range {
    uintptr_t start;
    size_t bytes;
};

// What one thread knows of its own stack. All zero is valid.
struct hs_own_stack {
    struct hs_range known;
    uintptr_t floor; // nothing under this is part of it
};

enum { HS_WINDOW_COPY_BYTES = 2048 };

struct hs_window {
    struct hs_range range;
    uintptr_t shift; // from an address in the range to where it is read
    void *copy;      // of HS_WINDOW_COPY_BYTES
    struct hs_own_stack *own;
};

static inline bool hs_range_holds_word(struct hs_range range, uintptr_t address) {
    return address - range.start < range.bytes &&
           range.bytes - (address - range.start) >= sizeof(uintptr_t);
}

// Opens a window for a walk that starts at `sp`, an address in the running function's frame. If
// that is on the thread's own stack, what is known of the stack is extended down to it.
void hs_window_open(struct hs_window *window, uintptr_t sp);

// Moves the window over the word at this address, if it is readable.
bool hs_window_move(struct hs_window *window, uintptr_t address);

static inline bool hs_window_read(struct hs_window *window, uintptr_t address, uintptr_t *word) {
    if (!address ||
        (!hs_range_holds_word(window->range, address) && !hs_window_move(window, address)))
        return false;
    memcpy(word, (const void *)(address + window->shift), sizeof *word);
    return true;
}

// Where the kernel put the arguments: the first thread's frames are all below.
extern void *__libc_stack_end;

#endif
