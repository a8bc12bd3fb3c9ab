// What host_heap writes to its output.
#ifndef HEAPSIEVE_TESTS_HEAP_TRUTH_H
#define HEAPSIEVE_TESTS_HEAP_TRUTH_H

#include <stdint.h>

struct held {
    uint64_t start;
    uint64_t usable_bytes;
};

struct truth {
    uint32_t pid;
    uint64_t free_bytes; // by mallinfo, which leaves out the tcaches
    uint64_t own_memory; // an address that it did not get from malloc, or zero
    uint64_t damaged;    // the block that it damaged, or zero
    uint64_t count;
    struct held blocks[16000];
};

#endif
