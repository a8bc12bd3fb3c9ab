// Creates and extends the profile on disk without ever harming the host: no existing file is
// touched, no write passes RLIMIT_FSIZE, and every byte has its disk block before it is mapped.
//
// All of these may wait for the disk. Those that return an int return minus the error number on
// failure.
#ifndef HEAPSIEVE_SAMPLER_RECORD_FILE_H
#define HEAPSIEVE_SAMPLER_RECORD_FILE_H

#include "sampler/format/options.h"

struct hs_file {
    char path[HS_PATH_BYTES];
    uint64_t device;
    uint64_t inode;
    bool had_proc; // /proc is known to have worked when the file was created
};

// Creates a file of `file_bytes` that starts with the header, followed by the rest of `image` up
// to `used_bytes`. If `wanted` is taken it gets a numbered name. Returns a descriptor.
int hs_file_create(struct hs_file *file, const char *wanted, const void *header, const char *image,
                   size_t used_bytes, size_t file_bytes);

// Returns a descriptor, or -ENOENT if the path no longer leads to this file.
int hs_file_reopen(const struct hs_file *file);

// Likewise, but returns zero instead of a descriptor.
int hs_file_check(const struct hs_file *file);

// Likewise, having deleted it.
int hs_file_delete(const struct hs_file *file);

// In a forked child: closes the descriptor of this file that another thread had open at the fork.
void hs_file_after_fork(const struct hs_file *file);

enum hs_file_location { HS_FILE_RENAMED, HS_FILE_DELETED, HS_FILE_OUT_OF_REACH };

// Asks what became of a file that is no longer at its path, given an address in a mapping of it. If
// it was renamed, the path follows it.
enum hs_file_location hs_file_locate(struct hs_file *file, const void *mapped);

// Makes the file at least this long.
int hs_file_extend(int descriptor, size_t bytes);

enum hs_medium {
    HS_MEDIUM_UNKNOWN, // the sandbox forbids asking
    HS_MEDIUM_MEMORY,
    HS_MEDIUM_IN_PLACE,
    HS_MEDIUM_COPYING, // a store to a page may need a new block, and raises SIGBUS without one
};

enum hs_medium hs_file_medium(int descriptor);

enum hs_space { HS_SPACE_UNKNOWN, HS_SPACE_SCARCE, HS_SPACE_ENOUGH, HS_SPACE_AMPLE };

// How much is free on its disk, given that this many bytes may have to be copied.
enum hs_space hs_file_space(const struct hs_file *file, size_t bytes);

#endif
