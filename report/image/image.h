// A process's memory and registers at one moment, from a running process or a core file. Nothing in
// it is trusted. Only x86-64 processes have images.
#ifndef HEAPSIEVE_REPORT_IMAGE_IMAGE_H
#define HEAPSIEVE_REPORT_IMAGE_IMAGE_H

#include "report/base/index.h"

struct address_range {
    uint64_t start;
    uint64_t end;
};
typedef VECTOR(struct address_range) address_ranges;

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    const char
        *path; // a file's, or a name such as "[heap]"; NULL if anonymous. A core names only files.
    bool is_readable;
    bool is_writable;
    bool is_executable;
    bool is_shared;
    bool
        is_absent; // it may hold data that the image lacks: a core left it out, or it is a device's
};

// The general registers by their DWARF numbers, with the instruction's address last.
enum { REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT };

struct image_thread {
    uint32_t tid;
    char name[16]; // ends in NUL; empty if unknown
    uint64_t registers[REGISTER_COUNT];
    uint64_t thread_pointer;
    uint64_t vector_words[256]; // of the vector registers, in any order; the rest are zero
};

// What differs between kinds of image. The first two may be called from several threads at once.
struct image_source {
    // Returns how many bytes it read before the first that cannot be.
    size_t (*read)(void *data, uint64_t address, void *bytes, size_t count);
    // The first part of a range that may hold anything but zeros, or an empty range. Pages that
    // were never touched are passed over without being read.
    struct address_range (*next_data)(void *data, struct address_range within);
    // Returns false, having complained, if what was read may not all be of one moment.
    bool (*close)(void *data);
    void *data;
};

struct image {
    uint32_t pid;
    bool is_live;                        // its files are under /proc/PID/root
    const char *command;                 // the program's short name
    uint64_t entry_address;              // the program's, from the auxiliary vector; or zero
    VECTOR(struct region) regions;       // by address; none overlap
    VECTOR(struct image_thread) threads; // the main one first, if it has not ended
    VECTOR(const char *) notices;
    bool is_blurred;    // a part of it is read as the process changes it; a notice says which
    uint64_t paused_ns; // the longest that a thread was stopped; final once the image is released
    struct string_pool strings;
    struct image_source source;
};

size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t count);
bool image_read_word(const struct image *image, uint64_t address, uint64_t *word);
struct address_range image_next_data(const struct image *image, struct address_range within);

// The region that holds the address, or NULL.
const struct region *image_region_at(const struct image *image, uint64_t address);

// Ends all reading, and lets a process go. Returns as the source's `close` does. It may be
// repeated.
bool image_release(struct image *image);

// Releases it too. All zero may be freed.
void image_free(struct image *image);

#endif
