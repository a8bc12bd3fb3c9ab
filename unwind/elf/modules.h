// The loaded modules, found without the loader's lock.
//
// The loader frees a module's link_map, through our `free`, after unmapping it and before it can
// load another in its place. Watching for that free tells of every unload, with no wrapper around
// dlclose. Each one starts a new generation, and voids what was learnt about addresses.
#ifndef HEAPSIEVE_UNWIND_ELF_MODULES_H
#define HEAPSIEVE_UNWIND_ELF_MODULES_H

#include "sampler/os/system.h"
#include "sampler/stack.h"

#include <link.h>

struct hs_image {
    const struct link_map *map;
    const ElfW(Phdr) *segments;
    size_t segment_count;
};

// The module that holds an address. It must stay loaded while the image is in use, as the modules
// on the caller's own stack do.
bool hs_image_at(uintptr_t address, struct hs_image *image);

// The first segment of this type, or NULL.
const ElfW(Phdr) *hs_image_segment(const struct hs_image *image, uint32_t type);

// The readable loaded segment that holds the address, or NULL.
const ElfW(Phdr) *hs_image_segment_at(const struct hs_image *image, uintptr_t address);

// The contents of a note, or NULL.
const uint8_t *hs_image_note(const struct hs_image *image, const char *owner, uint32_t type,
                             size_t *bytes);

hs_find_code hs_modules_find_code;

// Has whoever sees the calls of `free` start or stop passing an address on to hs_modules_on_free.
struct hs_free_watch {
    void (*add)(uintptr_t block);
    void (*remove)(uintptr_t block);
};

void hs_modules_open(struct hs_free_watch watch);

// Makes sure that the module's unloading will be noticed.
bool hs_modules_watch(const struct hs_image *image);

// To be called with each watched block that is freed, and any other. Before glibc 2.35 it may
// return false: another thread may still be reading this link_map, which must then never be freed.
bool hs_modules_on_free(uintptr_t block);

extern HS_HIDDEN uint32_t hs_modules_unloaded;

static inline uint32_t hs_modules_generation(void) {
    return HS_LOAD(hs_modules_unloaded, ACQUIRE); // pairs with hs_modules_on_free
}

// Stops watching, and starts a new generation, for a time in which frees will go unseen. The
// watch's own list is for its owner to empty.
void hs_modules_forget(void);

void hs_modules_recover(void);
void hs_modules_after_fork(void);

#endif
