// Ways of allocating that fool an adaptive sampler. They are data, so that a simulation knows the
// truth.
#ifndef HEAPSIEVE_TESTS_SAMPLER_PATTERNS_H
#define HEAPSIEVE_TESTS_SAMPLER_PATTERNS_H

#include <stdbool.h>

enum { PATTERNS = 5, PATTERN_SITES = 4 };

// One site's blocks. Those that are not kept are freed at once.
struct stream {
    int site;
    int bytes;
    int every; // rounds, or zero for a stream that is not used
    bool is_kept;
};

struct phase {
    int threads; // each runs all the rounds, one thread after another; zero means the main one
    int rounds;
    int round_ns;
    struct stream streams[2];
};

static const struct pattern {
    const char *name;
    struct phase phases[PATTERN_SITES];
} patterns[PATTERNS] = {
    {"burst-then-trickle",
     {{0, 10000, 100, {{0, 16000, 1, false}}}, {0, 2000, 50000, {{1, 1000, 1, true}}}}},
    {"leak-beside-churn", {{0, 30000, 1000, {{0, 2000, 1, false}, {1, 1000, 10, true}}}}},
    {"huge-after-small",
     {{0, 10000, 1000, {{0, 64, 1, true}}},
      {0, 1, 1000, {{1, 64 << 20, 1, true}}},
      {0, 10000, 1000, {{2, 500, 1, true}}}}},
    {"phases",
     {{0, 10000, 500, {{0, 48, 1, true}}},
      {0, 4000, 500, {{1, 2048, 1, false}}},
      {0, 500, 2000, {{2, 100000, 1, false}}},
      {0, 10000, 3000, {{3, 400, 1, true}}}}},
    {"short-threads", {{200, 50, 1000, {{0, 1000, 1, false}, {1, 2000, 5, true}}}}},
};

static inline bool is_due(const struct stream *stream, int round) {
    return stream->every && round % stream->every == 0;
}

#endif
