// A scan made by hand, for the tests of its formats. It is never freed.
#ifndef HEAPSIEVE_TESTS_SCAN_MADE_SCAN_H
#define HEAPSIEVE_TESTS_SCAN_MADE_SCAN_H

#include "report/render/scan.h"

#define HOSTILE_NAME "</script><img src=x onerror=alert(1)>\"\n\x1b[1m\xff{{data}}"

struct made_scan {
    struct model *model; // or NULL
    struct scan_summary summary;
    size_t top;
    bool shows_stacks;
};

// In each process, `handle` lost 3 MiB through xmalloc by two stacks, and the global `sessions`
// retains 8 MiB from `open_session`. A type and a root have HOSTILE_NAME. The interval is zero for
// an exact profile, and negative for none.
struct made_scan make_scan(size_t processes, double interval_bytes);

// Writes a file, and returns its text.
char *render_made(renderer *render, const struct made_scan *scan, const char *path);

#endif
