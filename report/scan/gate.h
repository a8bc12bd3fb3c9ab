// The rule of `--fail-above` for a scan.
#ifndef HEAPSIEVE_REPORT_SCAN_GATE_H
#define HEAPSIEVE_REPORT_SCAN_GATE_H

#include "report/scan/summary.h"

struct scan_limit {
    const char *text; // as typed, or NULL for no limit
    uint64_t bytes;
};

// Complains if it is not a size.
bool scan_limit_parse(const char *text, struct scan_limit *limit);

// Returns the exit status, and complains unless it is STATUS_OK. With a limit, that takes a scan
// that saw everything.
int gate_scan(const struct scan_summary *summary, struct scan_limit limit, bool has_suppressions);

#endif
