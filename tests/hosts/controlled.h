// What the host `controlled` allocates for each order, in each of its threads.
#ifndef HEAPSIEVE_TESTS_HOSTS_CONTROLLED_H
#define HEAPSIEVE_TESTS_HOSTS_CONTROLLED_H

enum {
    WORKERS = 3,
    BLOCKS = 8000,
    BLOCK_BYTES = 200,
    ORDER_BYTES = WORKERS * BLOCKS * BLOCK_BYTES
};

#endif
