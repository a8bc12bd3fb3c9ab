// What the hosts ends_host and faults_host do, for the tests to expect.
#ifndef HEAPSIEVE_TESTS_FAULTS_SCRIPT_H
#define HEAPSIEVE_TESTS_FAULTS_SCRIPT_H

#include <stdint.h>

enum {
    BLOCK_BYTES = 1000,
    EARLY_BLOCKS = 10, // these fit the profile as it starts
    BLOCKS = 800,      // each from another site, which makes it grow several times
    CHILD_BLOCKS = 3,
    BUSY_THREADS = 2,
    HOST_STATUS = 3,
    NOT_ALLOWED_STATUS = 77, // this user cannot bring the fault about
};

#define HOST_OUTPUT "done\n"

// A busy host's own count, in a file that it shares with the test.
struct progress {
    _Atomic uint64_t allocations;
    _Atomic uint64_t frees;
};

#endif
