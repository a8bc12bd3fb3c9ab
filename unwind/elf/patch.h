// Changes words in loaded modules, also read-only ones, while other threads use them.
#ifndef HEAPSIEVE_UNWIND_ELF_PATCH_H
#define HEAPSIEVE_UNWIND_ELF_PATCH_H

#include "unwind/elf/modules.h"

// A run of changes. All zero begins one.
struct hs_patch {
    uintptr_t start; // of the pages that are known to be writable
    size_t bytes;
    int protection; // to put back, or zero if they were writable already
    int error;      // the first error number
};

// Replaces the word, unless it no longer holds `from`.
void hs_patch_word(struct hs_patch *patch, const struct hs_image *image, uintptr_t *word,
                   uintptr_t from, uintptr_t to);

// Puts the protection back, and returns the first error number, or zero.
int hs_patch_end(struct hs_patch *patch);

#endif
