// Holds the profiles that a run left to the host's own counts.
#ifndef HEAPSIEVE_TESTS_MIXED_JUDGE_H
#define HEAPSIEVE_TESTS_MIXED_JUDGE_H

#include <stdbool.h>

struct checked {
    unsigned profiles;
    unsigned exact_processes; // whose bytes and live bytes had to equal the host's
};

// Reads COUNTS and *.heap in the current directory. Returns NULL, or what is wrong, which lasts
// until the next call. Adds to `checked`.
const char *judge_profiles(int first_pid, bool is_exact, struct checked *checked);

// Likewise, for profiles of only a part of the run: each must open.
const char *open_profiles(struct checked *checked);

#endif
