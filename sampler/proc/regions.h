// A process's address space as the kernel describes it, in smaps and pagemap. The library reads its
// own and the command another's, so nothing here allocates through malloc or sets errno.
#ifndef HEAPSIEVE_SAMPLER_PROC_REGIONS_H
#define HEAPSIEVE_SAMPLER_PROC_REGIONS_H

#include "sampler/os/system.h"

enum hs_owner {
    HS_OWNER_UNKNOWN, // anonymous
    HS_OWNER_ALLOCATOR,
    HS_OWNER_FILE,
    HS_OWNER_STACK,
    HS_OWNER_PROFILER,
};

// One entry of smaps. The kernel joins neighbours that are alike, whoever mapped them.
struct hs_region {
    uintptr_t start;
    uintptr_t end;
    uint64_t inode; // zero if anonymous
    uint64_t resident_bytes;
    uint64_t claimed_bytes;          // known to have another owner
    uint64_t claimed_resident_bytes; // of those
    enum hs_owner owner;             // as far as its name, flags and neighbour tell
    bool is_writable;
    bool is_inaccessible;
    bool is_shared;
    bool is_unreserved; // MAP_NORESERVE
};

struct hs_regions_request {
    int directory; // the process's, under /proc
    uint64_t profile_inode;
    size_t most_regions;
    size_t most_reads;
};

struct hs_regions {
    struct hs_regions_request request;
    struct hs_region *items; // by address
    size_t count;
    size_t capacity;
    bool has_pooling_allocator; // one that gives no block a mapping of its own, as glibc's does
    uint64_t profile_bytes;     // mapped from the profile
    uint64_t swapped_bytes;
    int pagemap;       // or minus an error number
    size_t reads_left; // of pagemap
    uint64_t unmeasured_bytes;
};

// Returns zero, or minus the error number. Close the regions either way. One thread at a time.
int hs_regions_open(struct hs_regions *regions, const struct hs_regions_request *request);
void hs_regions_close(struct hs_regions *regions);

// The first region that ends above the address, or the end of `items`.
struct hs_region *hs_regions_from(const struct hs_regions *regions, uintptr_t address);

// The resident bytes from `start` to `end`, which lie in the region. Past a gibibyte it reads
// evenly spaced parts. What it cannot read counts as resident, and as unmeasured.
uint64_t hs_regions_resident(struct hs_regions *regions, const struct hs_region *region,
                             uintptr_t start, uintptr_t end);

#endif
