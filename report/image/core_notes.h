// What the notes of an x86-64 core say of its process.
#ifndef HEAPSIEVE_REPORT_IMAGE_CORE_NOTES_H
#define HEAPSIEVE_REPORT_IMAGE_CORE_NOTES_H

#include "report/image/image.h"

// All zero is empty.
struct core_notes {
    VECTOR(struct region) files; // without their protections; the paths are in the image's pool
    uint64_t vdso_address;
    uint64_t stack_address; // somewhere in the first thread's
    bool is_gdbs;
};

// Adds the threads, the pid, the command and the entry to the image, and the rest to `notes`.
// Returns false if they are damaged.
bool core_notes_read(const uint8_t *bytes, size_t count, struct image *image,
                     struct core_notes *notes);

#endif
