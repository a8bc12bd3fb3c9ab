// Gathers the scans of a run, as its processes end.
#ifndef HEAPSIEVE_REPORT_SCAN_EXITS_H
#define HEAPSIEVE_REPORT_SCAN_EXITS_H

#include "report/scan/scanner.h"

// All zero but for the first two to begin with.
struct exits {
    const struct scan_options *options;
    struct targets *targets; // the scans are added to these
    size_t missed_count;
    char *missed; // the first few, in words
};

// These two are an exit_watcher's, and `data` is the exits.
void exits_scan(uint32_t pid, void *data);
void exits_miss(uint32_t pid, void *data);

// Puts a notice of the processes that were missed into a scan, so that it is saved too.
void exits_finish(struct exits *exits);

#endif
