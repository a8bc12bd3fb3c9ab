// What the hosts allocate, for the tests to expect.
#ifndef HEAPSIEVE_TESTS_STALLS_COUNTS_H
#define HEAPSIEVE_TESTS_STALLS_COUNTS_H

enum {
    // host_suspended
    FEW = 1000,
    FLOOD = 300000,
    SMALL_BYTES = 100,
    RESIZED_BYTES = 300,
    THREADS = 20,
    MAPPING_BYTES = 1 << 20,
    // host_batches
    WORKERS = 6,
    BATCH_BLOCKS = 100
};

#endif
