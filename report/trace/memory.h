// The memory of a running process, as an image. It is read through /proc/PID/mem, since
// process_vm_readv pins pages, which makes the kernel copy those that a fork has left shared.
#ifndef HEAPSIEVE_REPORT_TRACE_MEMORY_H
#define HEAPSIEVE_REPORT_TRACE_MEMORY_H

#include "report/image/image.h"

enum { PAGE_BYTES = 4096 };

// One address space. Reads fail once it is gone, whatever has become of its pid.
struct address_space {
    int memory;
    int pagemap;
};

// Returns false, with errno set, on failure. Close it whatever the result.
bool space_open(struct address_space *space, uint32_t tid);
void space_close(struct address_space *space);

// Returns how many bytes it read before the first that cannot be.
size_t space_read(const struct address_space *space, uint64_t address, void *bytes, size_t count);

// Whether its process has ended, or called exec.
bool space_is_gone(const struct address_space *space);

// The first run of pages in the range that are resident or in swap, cut to the range.
struct address_range space_next_touched(const struct address_space *space,
                                        struct address_range within);

// What a fork would make of a region.
enum inheritance { FORK_UNKNOWN, FORK_COPIES, FORK_SHARES, FORK_DROPS, FORK_IS_UNSAFE };

struct region_facts {
    enum inheritance inheritance;
    uint64_t touched_bytes;   // resident or in swap
    uint64_t committed_bytes; // what strict overcommit charges for it
};

struct live_memory {
    struct image *image;
    struct address_space space;
    VECTOR(struct region_facts) facts; // of each of the image's regions
};

// Makes the process of this thread the image's source; neither may move afterwards. Nothing is
// cached, so a read gives what is there now. Returns false, with errno set, on failure.
bool live_open(struct live_memory *live, uint32_t tid, struct image *image);

// Reads the image's regions again. Their facts are all zero, and devices are known only by name,
// unless `wants_facts`, which takes time in line with resident memory.
bool live_read_regions(struct live_memory *live, uint32_t tid, bool wants_facts);

// As an image's next_data, given a way to find the touched pages within one region.
typedef struct address_range touched_finder(void *data, const struct region *region,
                                            struct address_range within);
struct address_range next_data_by_region(const struct image *image, struct address_range within,
                                         touched_finder *find, void *data);

// Whether the region is known to have no touched page.
bool live_is_untouched(const struct live_memory *live, const struct region *region);

void live_close(struct live_memory *live);

#endif
